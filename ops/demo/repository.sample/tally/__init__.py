"""Adds up bank statements."""
