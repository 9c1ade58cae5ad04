"""Run a command without a shell."""
