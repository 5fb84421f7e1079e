"""Chooses among due loops and plan items when the slots or the money do not reach for all."""
