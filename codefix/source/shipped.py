"""Tells the code that a project writes and ships from the rest of its repository."""

import re

from codefix.source.testfiles import is_test_file

_NOT_SHIPPED = re.compile(
    r"(^|/)(testing|docs?|examples?|site-packages|node_modules|bower_components|vendor)/"
    r"|[.-]min\.js$"
)


def is_shipped(path: str) -> bool:
    # Below Java's source root, folders are the names of packages, such as `com/example`.
    folder, root, _ = path.partition("src/main/")
    path = folder if root else path
    return not (is_test_file(path) or _NOT_SHIPPED.search(path))
