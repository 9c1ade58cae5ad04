"""Reads what a manifest asks for, and raises it in the style that it has."""

import re

from msgspec import Struct

from cypherfix_core import semver

NAME = r"(?:@[\w.~-]+/)?[\w.~][\w.~-]*"
_SPEC = re.compile(rf"(npm:(?:({NAME})@)?)?(.*)", re.DOTALL)
_FLOOR = re.compile(r"(\s*(?:[~^=]|[>~]=|~>)?\s*v?)(\d+\.\d+\.\d+(?:-[\w.-]+)?)\s*")
_SHORT = re.compile(r"\s*([~^]?)(\d+)(?:\.(\d+))?(?:\.[xX*])*\s*")


class Spec(Struct, frozen=True):
    """A dependency's value, such as `^1.2.0` or `npm:other-name@^1.2.0`."""

    protocol: str
    name: str | None  # the package's own, when it goes by an alias
    range: str

    @classmethod
    def of(cls, text: str) -> "Spec":
        protocol, name, wanted = _SPEC.findall(text)[0]
        return cls(protocol, name or None, wanted)

    @property
    def is_range(self) -> bool:
        """And not a tag, a path or an address."""
        return semver.is_range(self.range)

    @property
    def is_from_registry(self) -> bool:
        return self.is_range or self.range.isalpha()

    @property
    def floor(self) -> str | None:
        if floor := _FLOOR.fullmatch(self.range):
            return floor[2]
        short = _SHORT.fullmatch(self.range)
        return f"{short[2]}.{short[3] or 0}.0" if short else None

    def admits(self, version: str) -> bool:
        return semver.in_range(self.range, version)

    def exactly(self, version: str) -> str:
        return self.protocol + version

    def raised_to(self, version: str) -> str:
        """A tag, or a range that has no simple floor and admits the version, stays as it is."""
        if floor := _FLOOR.fullmatch(self.range):
            return self.protocol + floor[1] + version
        if short := _SHORT.fullmatch(self.range):
            return self.protocol + ("~" if short[3] and short[1] != "^" else "^") + version
        stays = self.admits(version) or not self.is_range
        return self.protocol + (self.range if stays else f"^{version}")
