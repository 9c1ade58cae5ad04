"""What CypherFix does, whichever front end asks."""
