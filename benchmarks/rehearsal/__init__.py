"""A campaign over twenty repositories on Gitea, from reports to merges and a clean rescan."""
