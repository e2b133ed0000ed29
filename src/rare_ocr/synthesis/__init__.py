"""Synthetic text crops, drawn on the fly. Nothing here needs PyTorch."""
