"""Takes checked changes out: to branches, and to pull requests."""
