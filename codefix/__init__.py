"""Turns a remediation into a checked, published change."""
