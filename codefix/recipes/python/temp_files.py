"""Create a temporary file at once, instead of choosing a name that someone else may take first."""

import ast
from collections.abc import Sequence
from itertools import takewhile

from codefix.recipes.interface import UnsureError
from codefix.recipes.python import arguments
from codefix.recipes.python.evidence import is_logged
from codefix.recipes.python.imports import reference
from codefix.recipes.python.module import Module
from codefix.recipes.python.names import FUNCTIONS, last_name
from codefix.recipes.python.rewriting import PythonRecipe, Rewrite
from codefix.recipes.python.source import Splice, begins, ends
from cypherfix_core.weaknesses import Weakness

_OPENERS = {"open", "io.open", "codecs.open", "gzip.open", "bz2.open", "lzma.open", "tarfile.open"}
_OPENERS |= {"gzip.GzipFile", "zipfile.ZipFile"}
# Each takes an empty file as it would take none. The number is the position of the path.
_WRITERS = {
    "shutil.copy": 1,
    "shutil.copy2": 1,
    "shutil.copyfile": 1,
    "os.replace": 1,
    "urllib.request.urlretrieve": 1,
    "sqlite3.connect": 0,
    "logging.FileHandler": 0,
}
# Each gives a second path the file's permissions.
_PUBLISHERS = {"os.rename", "os.replace", "shutil.move", "shutil.copy", "shutil.copy2"}
_BRANCHES = (ast.If, ast.IfExp, ast.For, ast.AsyncFor, ast.While, ast.Match, *FUNCTIONS)
_SAVING_METHODS = {"save", "savefig", "to_csv", "to_json", "to_pickle", "write_text", "write_bytes"}


def _find(module: Module) -> list[ast.Call]:
    return module.calls_to("tempfile.mktemp")


def _rewrite(module: Module, call: ast.Call) -> Rewrite:
    source, names = module.source, module.names
    statement = names.parent[call]
    match statement:
        case ast.Assign(targets=[ast.Name() | ast.Attribute() as target]):
            _check_uses(module, target, statement)
        case _:
            raise UnsureError("the path is passed on at once, so an existing file may not suit it")
    mkstemp = reference(module, "tempfile.mkstemp", call.func)
    close = reference(module, "os.close", call)
    descriptor = names.unused("fd", call)
    splices = [
        Splice(source.start(target), source.start(target), f"{descriptor}, "),
        source.replace(call.func, mkstemp.text),
        source.line_after(statement, f"{close.text}({descriptor})"),
    ]
    return Rewrite(splices, [mkstemp, close])


def _check_uses(module: Module, target: ast.expr, statement: ast.stmt) -> None:
    """The file will now exist from the start, which is sure to do no harm only if it is written."""
    source, names = module.source, module.names
    scope = names.scope[statement]
    path = source.of(target)
    if isinstance(target, ast.Name):
        mentions: Sequence[ast.expr] = names.reads(target.id, target)
    else:
        attributes = (node for node in ast.walk(scope) if isinstance(node, ast.Attribute))
        mentions = [node for node in attributes if source.of(node) == path]
    later = sorted((node for node in mentions if begins(node) > ends(statement)), key=begins)
    first = next((node for node in later if not is_logged(names, node)), None)
    if first is None or not isinstance(scope, (*FUNCTIONS, ast.Module)):
        raise UnsureError(f"`{path}` is used elsewhere, where an existing file may not suit it")
    if not _is_written(module, first):
        raise UnsureError(
            f"line {first.lineno} does not simply write to `{path}`; "
            "it may need a directory, or a path that does not exist yet"
        )
    between = set(names.ancestors(first)) - set(names.ancestors(statement))
    if any(isinstance(one, _BRANCHES) for one in between):
        raise UnsureError(f"`{path}` is not always written, and would now exist all the same")
    calls = [call for node in later if isinstance(call := names.parent[node], ast.Call)]
    for call in takewhile(lambda call: last_name(call) != "chmod", calls):
        if names.qualified(call.func) in _PUBLISHERS and call.args[0] in later:
            raise UnsureError(
                f"line {call.lineno} passes the file on, and now only its owner could read it; "
                "set its permissions first"
            )


def _is_written(module: Module, path: ast.expr) -> bool:
    names = module.names
    call = names.parent[path]
    if not isinstance(call, ast.Call) or path not in call.args:
        return False
    name, position = names.qualified(call.func), call.args.index(path)
    if name in _OPENERS:
        mode = arguments.argument(call, 1, "mode")
        return isinstance(mode, ast.Constant) and str(mode.value).startswith(("w", "a"))
    if name == "pathlib.Path":
        return last_name(names.parent[call]) in ("write_text", "write_bytes")
    if name:
        return _WRITERS.get(name) == position
    return position == 0 and last_name(call.func) in _SAVING_METHODS


RECIPE = PythonRecipe(
    weakness=Weakness.INSECURE_TEMP_FILE,
    looks_for="call to `tempfile.mktemp`",
    mentions="mktemp",
    find=_find,
    rewrite=_rewrite,
    keeps_behaviour=True,
    summary=(
        "Replaced `tempfile.mktemp` with `mkstemp`, which creates the file as it names it. "
        "The file now exists from that line on, and only its owner can read it."
    ),
)
