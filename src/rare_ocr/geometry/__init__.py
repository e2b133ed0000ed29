"""The thin-plate spline, polygons, and coordinate transforms."""
