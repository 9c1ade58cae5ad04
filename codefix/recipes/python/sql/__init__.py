"""Pass the values in an SQL statement as parameters."""
