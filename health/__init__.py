"""The health desk: what a night really did, judged from evidence."""
