"""Run a command from a list of arguments, instead of handing a string to the shell."""

import ast
from collections.abc import Iterator, Sequence

from codefix.recipes import shell_commands
from codefix.recipes.interface import UnsureError
from codefix.recipes.python import arguments, spelling, strings, tracing
from codefix.recipes.python.callers import Code, Function, calls_of
from codefix.recipes.python.evidence import sources
from codefix.recipes.python.imports import reference
from codefix.recipes.python.module import Module
from codefix.recipes.python.names import is_constant
from codefix.recipes.python.rewriting import PythonRecipe, Rewrite
from codefix.recipes.python.source import Splice
from codefix.recipes.python.strings import Hole
from codefix.recipes.shell_commands import DASH_NOTE, Command
from cypherfix_core.records.findings import Severity
from cypherfix_core.weaknesses import Weakness

_SUBPROCESS = {
    f"subprocess.{name}" for name in ("run", "call", "check_call", "check_output", "Popen")
}
_ALWAYS_SHELL = {"os.popen", "subprocess.getoutput", "subprocess.getstatusoutput"}
_HANDLE_MISSING = {"OSError", "FileNotFoundError", "EnvironmentError", "IOError", "Exception"}
_QUOTING = ("shlex.quote", "pipes.quote", "shlex.join", "subprocess.list2cmdline")
_ONE_WORD = ("pathlib.", "tempfile.", "uuid.", "ipaddress.", "secrets.token_")
_PATH_FUNCTIONS = ("str", "os.fspath", "os.path.join", "os.path.abspath", "os.path.dirname")
_LISTINGS = ("os.listdir", "glob.glob", "glob.iglob")


def _find(module: Module) -> Iterator[ast.Call]:
    for call in module.calls:
        shell = arguments.keyword(call, "shell")
        if shell and not is_constant(shell.value, False):
            yield call
    yield from module.calls_to("os.system", *_ALWAYS_SHELL)


def _rewrite(module: Module, call: ast.Call) -> Rewrite:
    name = module.names.qualified(call.func)
    if name == "os.system":
        return _rewrite_system(module, call)
    shell, command = arguments.keyword(call, "shell"), arguments.argument(call, 0, "args")
    if name in _ALWAYS_SHELL:
        raise UnsureError(
            f"{name} always uses a shell; move to subprocess.run, and adapt the result"
        )
    if name not in _SUBPROCESS or shell is None or command is None:
        raise UnsureError("this is not a function of `subprocess`, so it may not take a list")
    if not is_constant(shell.value, True):
        raise UnsureError("`shell` is computed, so the shell is needed in some cases")
    if arguments.keyword(call, "executable") or arguments.is_unpacked(call):
        raise UnsureError("the call may choose its own shell, with `executable`")
    splice, split = _as_list(module, command)
    removal = arguments.remove(module.source, call, shell)
    notes = [DASH_NOTE] if split.values else []
    return Rewrite([splice, removal], notes=notes, doubt=_doubt(module, call, split))


def _rewrite_system(module: Module, call: ast.Call) -> Rewrite:
    match module.names.parent[call]:
        case ast.Expr() | ast.If() | ast.UnaryOp(ast.Not()):
            pass
        case ast.Compare(_, [ast.Eq() | ast.NotEq()], [ast.Constant(0)]):
            pass
        case _:
            raise UnsureError(
                "the wait status of os.system is used, and subprocess returns another"
            )
    if len(call.args) != 1 or call.keywords:
        raise UnsureError("the command is not the call's one plain argument")
    splice, split = _as_list(module, call.args[0])
    if not split.values:
        raise UnsureError("the command is constant, so nothing can be injected; dismiss it")
    run = reference(module, "subprocess.call", call.func)
    splices = [module.source.replace(call.func, run.text), splice]
    return Rewrite(splices, [run], [DASH_NOTE], doubt=_doubt(module, call, split))


def _as_list(module: Module, command: ast.expr) -> tuple[Splice, Command[Hole]]:
    """The splice that makes the command a list, and the words in it."""
    if isinstance(command, ast.Name):
        match module.variable(command).steps[command]:
            case [ast.Assign(value=value)]:
                module.variable(command).sole_steps(command, stays_text=False)
                command = value
            case _:
                raise UnsureError(f"`{command.id}` holds the whole command; build it as a list")
    if isinstance(command, ast.List | ast.Tuple):
        raise UnsureError(
            "a list with `shell=True` is how Windows finds scripts; check the platform"
        )
    if not (strings.is_built(command) or strings.is_literal(command)):
        raise UnsureError("the whole command comes from elsewhere; build it as a list there")
    literals = strings.parse_string(module, command)
    if module.source.has_comment(command):
        raise UnsureError("a comment inside the command would be lost; move it")
    parts = strings.parts(piece for one in literals for piece in one.pieces)
    first = parts[0] if parts else ""
    is_python = isinstance(first, Hole) and module.names.qualified(first.value) == "sys.executable"
    split = shell_commands.split(["python3", *parts[1:]] if is_python else parts)
    words = [
        [one if isinstance(one, str) else _argument(module, one, split) for one in word]
        for word in split.words
    ]
    if is_python:
        words[0] = [first]
    quote, f_string = literals[0].quote[0], strings.has_f_string(command)
    items = [spelling.join(module, word, quote, f_string=f_string) for word in words]
    return module.source.replace(command, f"[{', '.join(items)}]"), split


def _argument(module: Module, hole: Hole, command: Command[Hole]) -> Hole:
    """The hole as one argument, without the quoting that only a shell would remove."""
    is_quoted = hole not in command.unquoted
    match hole.value:
        case ast.Call(function, [inner], []) if not is_quoted:
            if module.names.qualified(function) in _QUOTING[:2]:
                code = hole.code.partition("(")[2][:-1].strip().removesuffix(",")
                return Hole(inner, code, is_text=True)
    whole = {node for _, node in tracing.trail(module, hole.value)}
    for owner, node in tracing.trail(module, hole.value, with_parts=True):
        match node:
            case ast.Call(function) if owner.names.qualified(function) in _QUOTING:
                raise UnsureError(f"`{hole.code}` is quoted for the shell elsewhere; remove that")
            case ast.Constant(str(text)) if text or node in whole:
                shell_commands.check_text(hole, text, is_quoted=is_quoted)
    return hole


def _doubt(module: Module, call: ast.Call, command: Command[Hole]) -> str:
    for hole in command.unquoted:
        if not hole.is_integer and not tracing.is_always(module, hole.value, _is_one_word):
            return (
                f"nothing shows that `{hole.code}` is always one argument, "
                "with no wildcard or variable for the shell to expand"
            )
    if not command.is_standard and _expects_failure(module, call):
        return (
            f"the code carries on if `{command.program}` fails; "
            "without a shell, a missing program would raise OSError instead"
        )
    return ""


def _is_one_word(module: Module, node: ast.AST) -> bool | Sequence[ast.AST]:
    """Accepts what is meant as one argument. Its literals were checked before."""
    names = module.names
    match node:
        case ast.Constant() | ast.Name("__file__"):
            return True
        case ast.Call(function) if names.qualified(function) in _QUOTING[:2]:
            return True
        case ast.Call(function, given) if names.qualified(function) in _PATH_FUNCTIONS:
            return given
        case ast.JoinedStr(values):
            return values
        case ast.BinOp(left, ast.Add() | ast.Div() | ast.Mod(), right):
            return [left, right]
        case ast.For(iter=ast.Call(function)) if names.qualified(function) in _LISTINGS:
            return True
    kind = tracing.annotation(module, node) or node
    if isinstance(kind, ast.expr) and names.maker(kind).startswith(_ONE_WORD):
        return True
    return tracing.is_number(module, node) or tracing.is_request(module, node)


def _expects_failure(module: Module, call: ast.Call) -> bool:
    """Whether the code, or a caller, is ready for the program to fail but not for OSError."""
    check = arguments.keyword(call, "check")
    is_checked = check is not None and is_constant(check.value, True)
    if not is_checked and ".check_" not in module.names.qualified(call.func):
        return not module.caught(call) & _HANDLE_MISSING
    seen, queue = set[ast.AST](), [Code(module, call)]
    while queue:
        owner, node = queue.pop()
        caught, function = owner.caught(node), owner.names.scope[node]
        if caught & {"CalledProcessError", "SubprocessError"} and not caught & _HANDLE_MISSING:
            return True
        if not caught & _HANDLE_MISSING and isinstance(function, Function) and function not in seen:
            seen.add(function)
            queue += filter(None, calls_of(owner, function))
    return False


def _has_values(module: Module, call: ast.Call) -> bool:
    """Whether a known function hands the shell a command that is not a constant."""
    name = module.names.qualified(call.func)
    is_known = name in {"os.system", *_SUBPROCESS, *_ALWAYS_SHELL} and bool(call.args)
    return is_known and any(map(strings.is_built, sources(module.names, call.args[0])))


RECIPE = PythonRecipe(
    weakness=Weakness.SHELL_INJECTION,
    looks_for="command run through a shell",
    mentions=r"\b(shell|system|popen|getoutput|getstatusoutput)\b",
    find=_find,
    reports=_has_values,
    severity=Severity.HIGH,
    rewrite=_rewrite,
    keeps_behaviour=False,  # callers may pass wildcards, or several words
    summary=(
        "Ran the command from a list of arguments, without a shell. Each value is now exactly one "
        "argument, with no wildcards or variables expanded, and a missing program raises "
        "FileNotFoundError instead of giving status 127."
    ),
)
