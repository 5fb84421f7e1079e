"""The night branch of each repository, and what git says has become of the work on it."""
