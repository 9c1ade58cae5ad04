"""Parses JSON, YAML and TOML files of package tools, with errors that name the file."""

import json
import tomllib
from functools import cache
from typing import Any, TypeVar

import msgspec

from cypherfix_core.errors import PackageError

_T = TypeVar("_T")
_BOM = "\ufeff"


def decode(path: str, text: str, shape: type[_T]) -> _T:
    """JSON or YAML. In YAML every value is a string, so that 1.10 stays what it is."""
    import yaml

    try:
        is_json = path.endswith(".json")
        parsed = json.loads(text.lstrip(_BOM)) if is_json else yaml.load(text, _loader()) or {}
        return msgspec.convert(parsed, shape)
    except msgspec.ValidationError as error:
        raise PackageError(f"{path} is not as its tool writes it ({error})") from None
    except (ValueError, RecursionError, yaml.YAMLError):
        # The parser's own message would quote the line, which may hold a token.
        raise PackageError(f"{path} cannot be parsed; mend it first") from None


def decode_toml(path: str, text: str) -> dict[str, Any]:
    try:
        return tomllib.loads(text.removeprefix(_BOM))
    except (ValueError, RecursionError) as error:
        raise PackageError(f"{path} is not valid TOML: {error}") from None


@cache
def _loader() -> Any:
    import yaml
    from yaml.composer import Composer

    if not yaml.__with_libyaml__:
        return yaml.BaseLoader

    class Loader(Composer, yaml.CBaseLoader):
        """Parses in C, but nests in Python: deep nesting in C would end the process."""

        def __init__(self, text: str) -> None:
            yaml.CBaseLoader.__init__(self, text)
            Composer.__init__(self)

    return Loader
