"""Measures how many small vulnerable repositories CypherFix really fixes."""
