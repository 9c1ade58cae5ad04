"""Reads scanner reports into findings."""
