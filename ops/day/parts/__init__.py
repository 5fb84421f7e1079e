"""The parts of `night-hook`, one module each. `ops/day/hook.py` has their table."""
