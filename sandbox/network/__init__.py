"""Lets a sandbox that has no network reach package registries and listed services."""
