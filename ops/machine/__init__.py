"""This computer: its processes, folders, power and name. It knows nothing of jobs."""
