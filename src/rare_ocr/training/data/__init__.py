"""Training batches of synthetic and real crops."""
