"""What the day side decides, as pure functions. Hooks import these, so they import nothing slow."""
