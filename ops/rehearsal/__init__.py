"""Rehearsal: the real agent CLIs, driven by a scripted model on loopback. No login, no spend."""
