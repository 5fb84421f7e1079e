"""What is decided about QMD, the person's own index of notes. `ops/knowledge.py` runs it."""
