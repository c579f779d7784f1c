"""Converts a tree to an ONNX model. Start at model.py."""
