"""Reading a benchmark's runs: whether one passed, and whether it had seen the answer."""
