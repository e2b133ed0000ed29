"""The recognition pipeline, from crops to readings, and the `Reader` that runs it."""
