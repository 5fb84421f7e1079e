"""A night: its lock, its stages, and what they share."""
