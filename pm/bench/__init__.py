"""What `night bench` keeps, and what it concludes: which model and effort is enough for a repository."""
