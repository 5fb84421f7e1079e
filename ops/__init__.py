"""Whatever acts. The only room that starts processes."""
