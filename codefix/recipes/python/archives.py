"""Keep what a tar archive holds inside the folder that it is extracted to."""

import ast
from collections.abc import Iterator

from codefix.recipes.interface import UnsureError
from codefix.recipes.python import arguments
from codefix.recipes.python.module import Module
from codefix.recipes.python.names import is_constant, last_name
from codefix.recipes.python.outside import comes_from_outside
from codefix.recipes.python.project import Project
from codefix.recipes.python.rewriting import PythonRecipe, Rewrite
from codefix.recipes.python.tracing import trail
from cypherfix_core.weaknesses import Weakness

# The patch release before each of these has filters too, but refuses links that are harmless.
_FIRST_WITH_FILTERS = {(3, 8): 18, (3, 9): 18, (3, 10): 13, (3, 11): 5}
_ALL_HAVE_FILTERS = (3, 12)
_FILTERS_BY_DEFAULT = (3, 14)
_OPENERS = ("tarfile.open", "tarfile.TarFile", "tarfile.TarFile.open")
_FOR_SPECIAL_FILES = {"chown", "lchown", "chroot", "geteuid", "issym", "islnk", "isdev", "linkname"}


def _find(module: Module) -> Iterator[ast.Call]:
    for call in module.calls:
        match call.func:
            case ast.Attribute(archive, "extractall" | "extract"):
                is_open = not arguments.keyword(call, "filter") and not arguments.is_unpacked(call)
                if is_open and module.names.maker(archive) in _OPENERS:
                    yield call


def _rewrite(module: Module, call: ast.Call) -> Rewrite:
    if "extraction_filter" in module.source.text:
        raise UnsureError("the file sets `extraction_filter`, which may already apply here")
    python = Project(module.path, module.tree).oldest_python
    if python and python >= _FILTERS_BY_DEFAULT:
        raise UnsureError("the project's Python filters archives by default; dismiss it")
    splices = arguments.append(module.source, call, f"filter={module.quote}data{module.quote}")
    return Rewrite(splices, doubt=_python_doubt(python) or _content_doubt(module, call))


def _python_doubt(python: tuple[int, ...] | None) -> str:
    if python is None:
        return (
            "`filter` needs Python 3.12 or a late patch of 3.8 to 3.11; declare the project's own"
        )
    line = (*python, 0)[0], (*python, 0)[1]
    first = _FIRST_WITH_FILTERS.get(line)
    if python >= _ALL_HAVE_FILTERS or (first and python >= (*line, first)):
        return ""
    return f"the project allows Python {line[0]}.{line[1]}, not all of which has a sound `filter`"


def _content_doubt(module: Module, call: ast.Call) -> str:
    """A backup or a system's image needs the owners, devices and links that the filter drops."""
    owners = arguments.keyword(call, "numeric_owner")
    used = {last_name(node) for node in module.names.nodes if isinstance(node, ast.Attribute)}
    if (owners and not is_constant(owners.value, False)) or used & _FOR_SPECIAL_FILES:
        return "the code attends to owners, links or devices, which the `data` filter restricts"
    assert isinstance(call.func, ast.Attribute)
    folder = arguments.argument(call, int(call.func.attr == "extract"), "path")
    if comes_from_outside(module, call.func.value) or (folder and _is_temporary(module, folder)):
        return ""
    return "nothing shows that the archive holds only data; the filter drops owners and devices"


def _is_temporary(module: Module, folder: ast.expr) -> bool:
    return any(
        isinstance(node, ast.expr) and owner.names.maker(node).startswith("tempfile.")
        for owner, node in trail(module, folder, with_parts=True)
    )


def _is_unchecked(module: Module, call: ast.Call) -> bool:
    """Code that picks or inspects the members may have a check of its own."""
    function = module.names.scope[call]
    inspects = {"getmembers", "getnames", "name"} & {
        node.attr for node in ast.walk(function) if isinstance(node, ast.Attribute)
    }
    picks = last_name(call.func) == "extract" or arguments.argument(call, 1, "members")
    return bool(_rewrite(module, call)) and not inspects and not picks


RECIPE = PythonRecipe(
    weakness=Weakness.PATH_TRAVERSAL,
    looks_for="extraction of a tar archive without a filter",
    mentions=r"\btarfile\b",
    find=_find,
    rewrite=_rewrite,
    reports=_is_unchecked,
    keeps_behaviour=False,
    summary=(
        "Extracted the archive with the `data` filter, which is the default from Python 3.14. It "
        "refuses devices, and files and links that lead outside the folder, and sets no owners."
    ),
)
