"""One job, from its private copy to its one commit."""
