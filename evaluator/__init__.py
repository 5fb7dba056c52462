"""Check, score and rank the runs of a shared task. ``__init__.pyi`` lists the public names."""

import lazy_loader

# Names load on first use, so that --help does not wait for numpy and Arrow.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
