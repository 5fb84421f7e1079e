"""Pull requests: what is on record of them, which jobs go into which, and what a review asks for."""
