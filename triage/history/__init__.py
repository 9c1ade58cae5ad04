"""Follows findings and remediations from one scan to the next."""
