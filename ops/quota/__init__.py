"""Quota in action: taking readings, finding a job its account, and watching a run as it spends."""
