"""Issues as orders: what the tracker last said, whether it counts, and the order that follows from it."""
