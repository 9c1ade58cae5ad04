"""Tells the code that a project writes and ships from the rest of its repository, by path."""

import re

_TEST_FOLDER = re.compile(r"(^|/)(tests?|__tests__|specs?|testdata|unit_?tests)/")
_TEST_NAME = re.compile(
    r"(^|/)(test_[^/]*\.py|tests?\.py|conftest\.py|test\.[cm]?[jt]s"
    r"|[^/]*_(tests?|spec)\.(py|go|rb|rs|c|cc|cpp)|[^/]*\.(test|spec)\.[cm]?[jt]sx?"
    r"|[^/]*Tests?\.(java|kt|scala|cs|php|swift))$"
)
_INSTALLED = re.compile(
    r"(?:site|dist)-packages|node_modules|\.?venv|\.[nt]ox|\.eggs|python\d\.\d+"
    r"|_?vendor(?:ed)?|third[_-]?party",
    re.IGNORECASE,
)
_EXAMPLE_FOLDER = re.compile(r"testing|e2e|cypress|docs?|examples?")
_BUILT_FOLDER = re.compile(r"dist|bower_components|\.yarn")
_BUNDLE = re.compile(r"[.-](min|bundle)\.[cm]?js$")


def is_test_file(path: str) -> bool:
    """Tests, and the fixtures that lie with them."""
    return bool(_TEST_FOLDER.search(path) or _TEST_NAME.search(path))


def is_installed_code(folder: str) -> bool:
    """Whether a folder of this name holds other people's code."""
    return bool(_INSTALLED.fullmatch(folder))


def is_test_or_example(path: str) -> bool:
    path = _module_path(path)
    return is_test_file(path) or any(map(_EXAMPLE_FOLDER.fullmatch, path.split("/")[:-1]))


def is_vendored_or_built(path: str) -> bool:
    *folders, name = _module_path(path).split("/")
    is_below = any(is_installed_code(one) or _BUILT_FOLDER.fullmatch(one) for one in folders)
    return is_below or bool(_BUNDLE.search(name))


def is_shipped(path: str) -> bool:
    return not (is_test_or_example(path) or is_vendored_or_built(path))


def _module_path(path: str) -> str:
    """Below Java's source root, folders are the names of packages, such as `com/example`."""
    return path.partition("src/main/java/")[0]
