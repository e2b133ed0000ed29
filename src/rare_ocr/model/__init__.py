"""The model archive, its architecture and charset, and its graphs on ONNX Runtime."""
