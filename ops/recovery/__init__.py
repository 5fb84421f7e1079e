"""What the night and the morning share: the lock, and records that agree with git and the book."""
