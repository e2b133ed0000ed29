"""Text detection: from a DBNet probability map to curved polygons, and their reading order."""
