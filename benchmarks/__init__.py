"""Each module times the product beside its peer: ``python -m benchmarks.<name>``."""
