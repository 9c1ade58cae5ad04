"""The errors that users see. Each message is one line: the thing, the cause and the next step."""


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
