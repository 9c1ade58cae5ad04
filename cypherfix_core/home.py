"""Where CypherFix keeps its state.

Apart from `settings`, so that a command which only reads the store does not wait for pydantic.
"""

import os
from pathlib import Path
from typing import Self
from urllib.parse import quote

from msgspec import Struct
from platformdirs import user_data_path


class Home(Struct, frozen=True):
    root: Path
    clones: Path  # mirrors and checkouts, all of which can be made again
    database_url: str

    @classmethod
    def at(cls, root: Path) -> Self:
        return cls(root, root / "clones", f"sqlite:///{quote(str(root))}/cypherfix.db")

    @classmethod
    def from_environment(cls) -> Self:
        home = cls.at(_folder("CYPHERFIX_HOME") or user_data_path("cypherfix"))
        return cls(
            home.root,
            _folder("CYPHERFIX_REPOS_BASE") or home.clones,
            os.environ.get("DATABASE_URL") or home.database_url,
        )

    @property
    def mirrors(self) -> Path:
        return self.clones / "mirrors"

    @property
    def publisher_mirrors(self) -> Path:
        return self.clones / "publisher"

    @property
    def threats(self) -> Path:
        return self.root / "threats.db"

    @property
    def work(self) -> Path:
        return self.clones / "work"


def _folder(variable: str) -> Path | None:
    value = os.environ.get(variable)
    return Path(value).expanduser().resolve() if value else None
