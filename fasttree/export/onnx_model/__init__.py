"""A tree as an ONNX model. Start at model.py."""
