"""CISA KEV, EPSS and OSV: fetched or read from files, cached, and laid over findings."""
