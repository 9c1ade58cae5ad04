"""Every limit on threat data."""

STALE_DAYS = 7
WHOLE_SHARE = 0.9  # a feed with fewer entries than this share of those held is an excerpt

FEED_BYTES = 100_000_000
FEED_SECONDS = 120.0
ATTEMPTS = 3
FIRST_PAUSE_SECONDS = 0.25
LONGEST_PAUSE_SECONDS = 30

RECORD_BYTES = 50_000_000
RECORD_SECONDS = 20.0
OSV_AT_ONCE = 16
OSV_SECONDS = 600.0
OSV_FAILURES = 16  # after so many, OSV is taken to be down
ALIAS_STEPS = 3
MOST_NAMES = 32  # more than these are a bundle of problems, not the names of one

FILE_BYTES = 500_000_000
UNZIPPED_BYTES = 20_000_000_000
UNZIPPED_RATIO = 200
