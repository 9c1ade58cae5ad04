"""The errors that users see. Each message is one line: the thing, the cause and the next step."""


class CypherFixError(Exception):
    """Something that CypherFix depends on failed: a server, a program, a repository."""


class InputError(CypherFixError):
    """What the user gave cannot be used."""
