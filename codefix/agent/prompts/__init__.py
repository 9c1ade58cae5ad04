"""All the words that the agent's loop says to a model."""

import re
import tomllib
from importlib.resources import files

SYSTEM = (files(__name__) / "system.md").read_text(encoding="utf-8")

_NOTICES: dict[str, str] = tomllib.loads((files(__name__) / "notices.toml").read_text("utf-8"))
_OUR_TAG = re.compile(r"<(?=\s*/?\s*untrusted)", re.IGNORECASE)


def say(notice: str, **values: object) -> str:
    return _NOTICES[notice].format(**values).strip()


def untrusted(text: str) -> str:
    """Marks text from a repository or a scanner, which cannot end the mark itself."""
    return f"<untrusted>\n{_OUR_TAG.sub('&lt;', text.rstrip())}\n</untrusted>"
