"""Languages, and kinds of file."""
