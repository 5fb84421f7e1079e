"""Bringing the records back to the truth: after a kill, and after whatever people did in git or the book."""
