"""Run a command from a list of arguments, instead of handing a string to the shell."""

import ast
from collections.abc import Iterator

from codefix.recipes.interface import UnsureError
from codefix.recipes.python import arguments, spelling, strings
from codefix.recipes.python.imports import reference
from codefix.recipes.python.module import Module
from codefix.recipes.python.names import is_constant, words
from codefix.recipes.python.rewriting import PythonRecipe, Rewrite
from codefix.recipes.python.shell import splitting
from codefix.recipes.python.shell.splitting import Word
from codefix.recipes.python.source import Splice
from codefix.recipes.python.strings import Hole
from cypherfix_core.weaknesses import Weakness

_SUBPROCESS = {
    f"subprocess.{name}" for name in ("run", "call", "check_call", "check_output", "Popen")
}
_ALWAYS_SHELL = {"os.popen", "subprocess.getoutput", "subprocess.getstatusoutput"}
_HANDLE_MISSING = {"OSError", "FileNotFoundError", "EnvironmentError", "IOError", "Exception"}
_DASH = "A value that starts with `-` can still be read as an option."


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
    splice, split, is_standard = _as_list(module, command)
    has_values = _has_values(split)
    may_be_missing = not is_standard
    if not has_values and may_be_missing and _expects_failure(module, call):
        raise UnsureError(
            "the command is constant, and the code carries on if it fails; "
            "without a shell, a missing program would raise OSError instead"
        )
    removal = arguments.remove(module.source, call, shell)
    return Rewrite([splice, removal], notes=[_DASH] if has_values else [])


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
    splice, split, _ = _as_list(module, call.args[0])
    if not _has_values(split):
        raise UnsureError("the command is constant, so nothing can be injected; dismiss it")
    run = reference(module, "subprocess.call", call.func)
    return Rewrite([module.source.replace(call.func, run.text), splice], [run], [_DASH])


def _as_list(module: Module, command: ast.expr) -> tuple[Splice, list[Word], bool]:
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
    split, is_standard = splitting.split(
        module, [piece for one in literals for piece in one.pieces]
    )
    quote = literals[0].quote[0]
    f_string = strings.has_f_string(command)
    items = [spelling.join(module, word, quote, f_string=f_string) for word in split]
    return module.source.replace(command, f"[{', '.join(items)}]"), split, is_standard


def _has_values(split: list[Word]) -> bool:
    return any(isinstance(part, Hole) for word in split for part in word)


def _expects_failure(module: Module, call: ast.Call) -> bool:
    """Whether the code is ready for the program to fail, but not for OSError."""
    caught = module.caught(call)
    if caught & _HANDLE_MISSING:
        return False
    check = arguments.keyword(call, "check")
    is_checked = check is not None and is_constant(check.value, True)
    raises = is_checked or "check" in words(module.names.qualified(call.func))
    return "CalledProcessError" in caught or not raises


RECIPE = PythonRecipe(
    weakness=Weakness.SHELL_INJECTION,
    looks_for="command run through a shell",
    find=_find,
    rewrite=_rewrite,
    keeps_behaviour=False,  # callers may pass wildcards, or several words
    summary=(
        "Ran the command from a list of arguments, without a shell. Each value is now exactly one "
        "argument, with no wildcards or variables expanded, and a missing program raises "
        "FileNotFoundError instead of giving status 127."
    ),
)
