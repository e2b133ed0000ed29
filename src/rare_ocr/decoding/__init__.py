"""Beam search with joint CTC/attention scoring, its constraints, and the ranking of its hypotheses."""
