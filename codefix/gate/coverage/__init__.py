"""Which changed lines the passing tests execute, read from standard coverage tools."""
