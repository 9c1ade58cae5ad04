"""Tells tests from product code, by their paths."""

import re

_TEST_FOLDER = re.compile(r"(^|/)(tests?|__tests__|specs?|testdata|unit_?tests)/")
_TEST_NAME = re.compile(
    r"(^|/)(test_[^/]*\.py|tests?\.py|conftest\.py|test\.[cm]?[jt]s"
    r"|[^/]*_(tests?|spec)\.(py|go|rb|rs|c|cc|cpp)|[^/]*\.(test|spec)\.[cm]?[jt]sx?"
    r"|[^/]*Tests?\.(java|kt|scala|cs|php|swift))$"
)


def is_test_file(path: str) -> bool:
    """Tests, and the fixtures that lie with them."""
    return bool(_TEST_FOLDER.search(path) or _TEST_NAME.search(path))
