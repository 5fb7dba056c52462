"""Fine-tuned transformers. Only ``settings`` can be imported without the ``neural`` extra."""
