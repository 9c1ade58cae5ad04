"""The one reader of each kind of lockfile, for triage and for upgrades alike."""
