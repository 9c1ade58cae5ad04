"""A checkout with its installs and sandbox, and what the sessions on a node share."""
