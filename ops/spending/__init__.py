"""Paying for agent runs: the money that is held, the account that pays, and its quota."""
