"""What the person writes (the book) and what the runner remembers (the logbook)."""
