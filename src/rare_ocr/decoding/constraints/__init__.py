"""Constraints on the decoded text: lexicons, regular expressions, allowlists, and the soft word prior."""
