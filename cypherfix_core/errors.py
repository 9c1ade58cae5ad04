"""The errors that users see. Each message is one line: the thing, the cause and the next step."""

from collections.abc import Iterator
from contextlib import contextmanager


class CypherFixError(Exception):
    """Something that CypherFix depends on failed: a server, a program, a repository."""


class InputError(CypherFixError):
    """What the user gave cannot be used."""


class NotFoundError(InputError):
    """No such thing is in this project, whether or not another has it."""


class ConflictError(InputError):
    """It cannot be done in the state that the thing is in now."""


class DiedError(CypherFixError):
    """An actor died, which says nothing about the work that it was given."""


class PackageError(CypherFixError):
    """An install or an upgrade cannot be made. The message is the reason that a user reads."""

    def __init__(self, reason: str, output: str = "", *, is_final: bool = False) -> None:
        super().__init__(reason)
        self.output = output  # the end of what the tool printed, masked
        self.is_final = is_final  # a model would do no better


@contextmanager
def system_errors_explained() -> Iterator[None]:
    """Memory, disk space or a permission can be lacking anywhere, and that is no bug to trace."""
    try:
        yield
    except MemoryError:
        raise CypherFixError("out of memory; allow more, or do less at a time") from None
    except BrokenPipeError:  # the reader has left
        raise
    except OSError as error:
        cause = error.strerror or repr(error)
        raise CypherFixError(f"{error.filename}: {cause}" if error.filename else cause) from error
