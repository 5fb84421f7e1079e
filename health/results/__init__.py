"""Results by test: reading them from what a check left, and comparing two runs. All of it is pure."""
