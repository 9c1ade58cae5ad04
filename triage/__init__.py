"""Turns findings into ranked remediations."""
