"""The HTTP API and its web UI."""

DEFAULT_MAX_MEGAPIXELS = 52
"""The server's image size limit. It admits the photos of 50-megapixel phone cameras."""
