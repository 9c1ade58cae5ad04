"""Deterministic rewrites and upgrades."""
