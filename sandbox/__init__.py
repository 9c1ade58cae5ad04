"""Runs repository code in isolation."""
