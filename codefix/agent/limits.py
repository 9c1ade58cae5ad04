"""Every limit of the agent's loop."""

MAX_TURNS = 100
MAX_HARNESS_TURNS = 15  # when a recipe has made the fix
READS_AT_ONCE = 8

# How often the model hears of each kind of trouble. Once more, and the session fails.
GATE_FAILURES = 3
REMINDERS = 2  # after which the change goes out as a draft, and the session does not fail
CUT_OFF_REPLIES = 2
REPEATS = 2  # of calls that it has already made twice, with the files as they are now
FAILING_TURNS = 5  # in a row, in which every call was an error

MAX_SUMMARY_CHARS = 1200

# Code has fewer characters to a token than prose, and guessing low only compacts sooner.
CHARS_PER_TOKEN = 3
FULL_WINDOW = 0.8
