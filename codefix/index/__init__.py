"""Symbols, definitions, references and the repo map of one commit."""
