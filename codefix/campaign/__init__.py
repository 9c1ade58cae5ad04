"""Which fixes run, and their state."""
