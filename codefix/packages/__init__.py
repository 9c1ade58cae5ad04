"""Installs and upgrades dependencies, each with its ecosystem's own tool."""
