"""Making a workspace, and introducing a repository to it."""
