"""Git on the host: mirrors, checkouts and the one way that they call it."""
