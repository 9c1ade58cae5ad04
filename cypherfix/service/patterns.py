"""The patterns that a request's text must match, each with the words for text that does not."""

from collections.abc import Mapping
from typing import Any

_HOST_AND_PATH = r"://[A-Za-z0-9_.:\[\]-]+(/[A-Za-z0-9_.~%:/+-]*)?"  # no credentials, no query

ID = r"^[A-Za-z0-9_-]{1,100}$"
DIGEST = r"^[0-9a-f]{64}$"
NO_NUL = r"^[^\x00]*$"  # a pattern also makes pydantic refuse half a surrogate pair
LINE = r"^[^\x00-\x1f\x7f]*$"
LINK = r"^(https?://[^\x00-\x20<>]+)?$"
WEB_ADDRESS = f"^(https?{_HOST_AND_PATH})?$"
BOLT_ADDRESS = rf"^((bolt|neo4j)(\+s|\+ssc)?{_HOST_AND_PATH})?$"
KEY = r"^[!-~]*$"
PRIVATE_KEY = r"^[ -~\r\n]*$"
APP_ID = r"^[A-Za-z0-9.]*$"

_FAULTS = {
    ID: "not an id, which has up to 100 letters, digits, _ and -",
    DIGEST: "not a digest as the review queue gives it",
    NO_NUL: "has a NUL character; remove it",
    LINE: "has a line break, a tab or another control character; remove it",
    LINK: "not a link that starts with https:// or http://",
    WEB_ADDRESS: "not an address like https://HOST/PATH, with no password or query in it",
    BOLT_ADDRESS: "not an address like bolt://HOST:7687, with no password or query in it",
    KEY: "has a space or a character that no key has; copy it again",
    PRIVATE_KEY: "has a character that no PEM file has; copy it again",
    APP_ID: "not an App's number or client ID, which has only letters, digits and dots",
}


def fault_of(error: Mapping[str, Any]) -> str:
    """What one of pydantic's errors says, with words in place of a pattern."""
    return _FAULTS.get(error.get("ctx", {}).get("pattern"), str(error["msg"]))
