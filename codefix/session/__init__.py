"""From one remediation to one checked change."""
