"""Training the net. Only this package needs torch and onnx, the `train` extra."""
