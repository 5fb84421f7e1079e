"""Git, used so that nothing in a repository, a copy or the user's configuration gets to run."""
