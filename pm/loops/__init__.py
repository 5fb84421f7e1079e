"""Standing orders: what each has done, whether it is due, and what it remembers."""
