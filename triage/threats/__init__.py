"""CISA KEV, EPSS and OSV: fetched or read from files, cached, and added to findings."""
