"""Runs Bandit before and after a change, and finds the spellings that Bandit misses."""

import ast
import re
from collections.abc import Iterator, Sequence
from functools import partial

from codefix.gate.interface import Workspace
from codefix.gate.rescan.hits import Comparison, FileHits, FunctionSpan, ScannedEdit, compare_pairs
from codefix.gate.rescan.scanners.python_flow import SafeCalls, lines_feeding
from codefix.gate.sources import functions_in, parse_python, text_of
from codefix.source.edited import EditedTree
from cypherfix_core.file_roles import is_test_file
from cypherfix_core.records.changes import Edit
from cypherfix_core.records.findings import Finding, Severity
from cypherfix_core.reports.scan import FileScan, Hit, can_scan
from cypherfix_core.weaknesses import Weakness

# The blocking rules that fire on a string alone, and how such a string begins.
_LITERAL_RULES = {"B104": ("0.0.0.0",), "B108": ("/tmp", "/var/tmp", "/dev/shm")}

_SHELL = re.compile(r"(.*/)?((ba|da|z|k)?sh|cmd(\.exe)?)")
_COMMAND_OPTION = re.compile(r"-[a-z]*c|/[cC]")
# Bandit knows these only where they are called by name.
_DANGEROUS = re.compile(
    r"(builtins\.)?(eval|exec)|os\.(system|popen)|(pickle|marshal|dill)\.(loads?|Unpickler)"
    r"|yaml\.load(_all)?|hashlib\.(md5|sha1)"
)
_UNKNOWN_TO_BANDIT = re.compile(r"builtins\.(eval|exec)|_pickle\.\w+|pickle\._\w+|__import__")
_ARITHMETIC = ("math", "cmath", "operator", "statistics")  # which evaluators look names up in
_HIDDEN_CALL = "hidden-call"


def compare_builtin(
    edits: Sequence[Edit], claims: Sequence[Finding], workspace: Workspace
) -> Comparison:
    pairs, unread = [], []
    safe = SafeCalls(EditedTree(workspace.tree, edits))
    for edit in filter(lambda edit: can_scan(edit.path), edits):
        old = FileScan() if edit.before is None else workspace.scan(edit.path, edit.before)
        new = FileScan() if edit.after is None else workspace.scan(edit.path, edit.after)
        if error := old.error or new.error:
            unread.append(f"the scanner could not read {edit.path} ({error})")
            continue
        if edit.before != edit.after:
            new = FileScan(tuple(hit for hit in new.hits if not safe.is_safe(hit, edit.path)))
        sides = _file_hits(edit.before, old), _file_hits(edit.after, new)
        excuses, feeding = partial(_on_old_literal, edit), partial(lines_feeding, edit.before)
        pairs.append(ScannedEdit(edit, *sides, is_test_file(edit.path), excuses, feeding))
    return Comparison(unknown=unread) + compare_pairs(pairs, claims)


def _file_hits(content: bytes | None, scan: FileScan) -> FileHits:
    module = _module(content)
    functions = [
        FunctionSpan(name, f.lineno, f.end_lineno or 0) for name, f in functions_in(module)
    ]
    return FileHits(scan.hits, functions, hidden_weaknesses(module))


def _module(content: bytes | None) -> ast.Module:
    return parse_python(content) or ast.Module([], [])


def _on_old_literal(edit: Edit, hit: Hit) -> bool:
    """Splitting a shell line into arguments shows the scanner a path that was there all along."""
    if hit.rule not in _LITERAL_RULES:
        return False
    literals = [
        node.value
        for node in ast.walk(_module(edit.after))
        if isinstance(node, ast.Constant)
        and isinstance(node.value, str)
        and node.value.startswith(_LITERAL_RULES[hit.rule])
        and hit.line <= node.lineno <= hit.end_line
    ]
    return bool(literals) and all(literal in text_of(edit.before) for literal in literals)


def hidden_weaknesses(module: ast.Module) -> Iterator[Hit]:
    nodes = list(ast.walk(module))
    imported = {name: origin for node in nodes for name, origin in _imports(node)}
    modules = {n.asname or n.name for i in nodes if isinstance(i, ast.Import) for n in i.names}
    called = {node.func for node in nodes if isinstance(node, ast.Call)}
    modules -= {name for name in modules if imported[name] in _ARITHMETIC}
    restricted = {part for node in nodes for part in _restricted_unpickler(node)}
    for node in (node for node in nodes if node not in restricted):
        match node:
            case (
                ast.Attribute(attr="unsafe_load" | "unsafe_load_all")
                | ast.alias(name="unsafe_load" | "unsafe_load_all")
            ):
                yield _hit(Weakness.UNSAFE_YAML, node.lineno, "unsafe_load builds any object")
            case ast.List() | ast.Tuple() if _starts_a_shell(node.elts):
                yield _hit(Weakness.SHELL_INJECTION, node.lineno, "a shell runs computed text")
            case ast.Call(
                ast.Name("getattr" | "vars"), [ast.Name(name)] | [ast.Name(name), _]
            ) | ast.Attribute(ast.Name(name), "__dict__") if (
                name in modules
            ):  # with a default, `getattr` asks whether a platform has a feature
                yield _hit(_HIDDEN_CALL, node.lineno, f"no scanner can tell what of {name} this is")
            case ast.Name(ctx=ast.Load()) | ast.Attribute(ctx=ast.Load()):
                name = _dotted(node, imported)
                is_passed_on = node not in called and _DANGEROUS.fullmatch(name)
                if is_passed_on or _UNKNOWN_TO_BANDIT.fullmatch(name):
                    yield _hit(_HIDDEN_CALL, node.lineno, f"{name}, where no scanner sees it")


def _restricted_unpickler(node: ast.AST) -> Iterator[ast.AST]:
    """The bases and the `find_class` of a class that has one, as pickle's manual advises."""
    if isinstance(node, ast.ClassDef):
        for method in node.body:
            if isinstance(method, ast.FunctionDef) and method.name == "find_class":
                yield from (*node.bases, *ast.walk(method))


def _imports(node: ast.AST) -> list[tuple[str, str]]:
    if not isinstance(node, ast.Import | ast.ImportFrom):
        return []
    package = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
    return [(alias.asname or alias.name, package + alias.name) for alias in node.names]


def _dotted(node: ast.expr, imported: dict[str, str]) -> str:
    match node:
        case ast.Name(name):
            return imported.get(name, name)
        case ast.Attribute(ast.Name(name), attribute):
            return f"{imported.get(name, name)}.{attribute}"
    return ""


def _starts_a_shell(arguments: list[ast.expr]) -> bool:
    match arguments:
        case [ast.Constant(str(program)), ast.Constant(str(option)), script, *_]:
            is_shell = _SHELL.fullmatch(program) and _COMMAND_OPTION.fullmatch(option)
            return bool(is_shell) and not isinstance(script, ast.Constant)
    return False


def _hit(rule: str, line: int, message: str) -> Hit:
    return Hit(rule, rule, Severity.HIGH, line, line, "", message)
