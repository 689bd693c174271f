"""The convolutional net. Only `fit`, `graph`, `network` and `recipes` need the `train` extra."""
