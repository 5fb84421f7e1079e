"""Catching a window in which a night can run, and raising the alarm when one was missed."""
