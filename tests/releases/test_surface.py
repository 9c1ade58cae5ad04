from pathlib import Path

from tests.releases.surface import surface


def test_whatever_a_release_promised_is_still_there():
    """Adding is free. A stored name may go only with a migration, and its line with it."""
    lists = list(Path(__file__).parent.glob("*/surface.txt"))
    promised = {line for path in lists for line in path.read_text().splitlines()}

    assert lists
    assert sorted(promised - surface()) == []
