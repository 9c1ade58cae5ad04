"""What a package tool needs in a sandbox, and where it finds it."""

from msgspec import Struct

from sandbox.interface import MOUNTS

INSIDE = MOUNTS / "network"
BUNDLE = INSIDE / "certificates.pem"
JAVA_TRUST_STORE = INSIDE / "cacerts"


class ToolSettings(Struct, frozen=True):
    env: dict[str, str] = {}  # over the sandbox's other setup
    defaults: dict[str, str] = {}  # under them, in place of the toolchain's read-only caches
    # Below `INSIDE`. Those in home/ are copied to $HOME, and those in cargo/ to $CARGO_HOME.
    files: dict[str, str] = {}

    def __add__(self, other: "ToolSettings") -> "ToolSettings":
        return ToolSettings(
            self.env | other.env, self.defaults | other.defaults, self.files | other.files
        )
