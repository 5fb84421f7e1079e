"""What a night would do, worked out without spending or changing anything."""
