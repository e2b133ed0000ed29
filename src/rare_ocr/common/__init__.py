"""Errors, array aliases and file access that every layer uses."""
