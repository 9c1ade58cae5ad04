"""Records, events, settings, report readers and the store."""
