"""What the recipes for Python share: reading a file, and changing only the bytes they mean to."""
