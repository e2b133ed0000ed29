"""Export to ONNX, int8 quantization, and confidence calibration."""
