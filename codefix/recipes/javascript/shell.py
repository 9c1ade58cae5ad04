"""Run a command with `execFile` and a list of arguments, so that no shell reads its values."""

import re
from collections.abc import Iterator

from tree_sitter import Node

from codefix.recipes import shell_commands
from codefix.recipes.interface import UnsureError
from codefix.recipes.javascript import evidence, strings
from codefix.recipes.javascript import expressions as js
from codefix.recipes.javascript.origins import Code, name_of
from codefix.recipes.javascript.script import Script, Twin
from codefix.recipes.javascript.strings import Built, Value
from codefix.recipes.parts import merged
from codefix.recipes.rewriting import Rewrite, Rewriter
from codefix.recipes.splicing import Splice
from codefix.recipes.syntax import children, field, text
from cypherfix_core.records.findings import Severity
from cypherfix_core.weaknesses import Weakness

_EXEC = re.compile(r"child_process\.exec(Sync|\.promisified)?")
_PATHS = re.compile(r"path\.(join|resolve|basename|dirname|normalize)")
_SHIMS = re.compile(r"(.*/)?(npm|yarn|pnpm|corepack|tsc|ng|code|az|gcloud|mvn|gradlew?)|.*\.bin/.*")
_MISSING_PROGRAM = re.compile(r"[=(\s]127[\s):;,\]]|command not found|is not recognized")


def _find(script: Script) -> Iterator[Node]:
    for call in script.nodes("call_expression"):
        if js.arguments(call) and _EXEC.fullmatch(name_of(script, js.callee(call))):
            yield call


def _rewrite(script: Script, call: Node) -> Rewrite:
    given, *rest = js.arguments(call)
    built = strings.read(script, given)
    command = shell_commands.split(built.parts)
    if not built.values:
        raise UnsureError("the command holds no values, so nothing can be injected; dismiss it")
    built.check_can_move(script)
    _check_needs_no_shell(script, command.program, rest[:1])
    doubts = [_doubt(script, one, is_quoted=one not in command.unquoted) for one in built.values]
    program, *words = (strings.spell(script, word) for word in command.words)
    function, twins = _without_shell(script, js.callee(call))
    return Rewrite(
        [
            script.replace(js.callee(call), function),
            script.replace(given, f"{program}, [{', '.join(words)}]"),
            *_removed(script, built),
        ],
        twins,
        doubt=next(filter(None, doubts), ""),
    )


def _check_needs_no_shell(script: Script, program: str, options: list[Node]) -> None:
    is_package = script.search(rf'"(@[\w-]+/)?{re.escape(program)}(-cli)?"\s*:', ("package.json",))
    if is_package or _SHIMS.fullmatch(program):
        raise UnsureError(f"on Windows `{program}` may be a `.cmd` script, which needs a shell")
    if _MISSING_PROGRAM.search(script.text):
        raise UnsureError("the file tests how the shell reports a missing program")
    for option in options:
        for one in evidence.sources(script, option):
            is_plain = js.is_plain_object(one.node) and not js.entry(one.node, "shell")
            if not is_plain and not evidence.is_function(one):
                raise UnsureError(f"`{text(option)[:40]}` may hold options that choose a shell")


def _doubt(script: Script, value: Value, *, is_quoted: bool) -> str:
    if evidence.is_escaped(script, value.node):
        raise UnsureError(f"`{value.code}` is quoted for the shell by hand; remove that too")
    for leaf in _leaves(Code(script, value.node)):
        if isinstance(leaf, str):
            shell_commands.check_text(value, leaf, is_quoted=is_quoted)
        elif js.last_name(leaf.node) == "stringify":
            raise UnsureError(f"`{value.code}` brings quotes of its own, which the shell removes")
        elif not (is_quoted or evidence.is_request(leaf) or evidence.is_number(leaf)):
            return f"nothing shows that `{value.code}` is one word, and holds no wildcard"
    return ""


def _leaves(code: Code, depth: int = 3) -> Iterator[str | Code]:
    """The texts and the values of which it may be made, through `+`, templates and paths."""
    for one in evidence.sources(code.script, code.node):
        script, node = one.script, one.node
        parts: list[str | Code] = [
            part if isinstance(part, str) else Code(script, part.node)
            for part in merged(strings.read(script, node).parts) or [""]
        ]
        if node.type in js.CALLS and _PATHS.fullmatch(name_of(script, js.callee(node))):
            parts = [Code(script, each) for each in js.arguments(node)]
        for part in parts:
            if isinstance(part, str) or part == one or not depth:
                yield from () if text(node) == "__dirname" else [part]
            else:
                yield from _leaves(part, depth - 1)


def _removed(script: Script, built: Built) -> list[Splice]:
    """Remove the command's variable, unless a log still reads it."""
    if built.variable is None:
        return []
    if len(built.variable.reads) > 1:
        if not all(evidence.is_settled(script, value.node) for value in built.values):
            raise UnsureError("the command is logged too, so its values would be worked out twice")
        return []
    statements = [write.site.parent or write.site for write in built.variable.writes]
    if any(len(children(one)) > 1 for one in statements):
        raise UnsureError("the command is declared with other variables; give it its own line")
    return [script.remove_lines(one) for one in statements]


def _without_shell(script: Script, node: Node) -> tuple[str, list[Twin]]:
    """The code for `execFile` that matches this code for `exec`, and the declarations it needs."""
    owner, member = field(node, "object"), field(node, "property")
    if owner and member and name_of(script, owner) == "child_process":
        return script.between(node.start_byte, member.start_byte) + _renamed(text(member)), []
    if node.type == "call_expression" and js.last_name(node) == "promisify":
        inside, twins = _without_shell(script, js.arguments(node)[0])
        return f"{text(js.callee(node))}({inside})", twins
    wanted = _renamed(name_of(script, node))
    name = "execFileAsync" if wanted.endswith("promisified") else wanted.partition(".")[2]
    twins = _declarations(script, node, name)
    if other := script.scopes.lookup(name, node):
        if name_of(script, other.writes[0].name) != wanted:
            raise UnsureError(f"`{name}` means something else here")
        return name, [Twin(one.name, one.declaration, "") for one in twins]
    return name, twins


def _declarations(script: Script, node: Node, name: str) -> list[Twin]:
    variable = script.scopes.variable(node)
    if variable and len(variable.writes) == 1:
        [write] = variable.writes
        if variable.value and not field(write.site, "type"):
            code, twins = _without_shell(script, js.inner(variable.value))
            return [*twins, Twin(write.name, write.site, f"{name} = {code}")]
        if len(write.steps) == 1 and _takes_from_node(script, write.site):
            is_alone = write.name.type == "shorthand_property_identifier_pattern"
            return [Twin(write.name, write.name if is_alone else write.name.parent or node, name)]
    raise UnsureError(f"`{text(node)[:40]}` is set up elsewhere; import `execFile` here")


def _takes_from_node(script: Script, site: Node) -> bool:
    value = field(site, "value")
    module = name_of(script, value) if value else js.literal(field(site, "source")) or ""
    return module.removeprefix("node:") == "child_process"


def _renamed(name: str) -> str:
    return name.replace("exec", "execFile")


def _is_open(script: Script, call: Node) -> bool:
    """Whether a request's text reaches the command. A build script's own values are no flaw."""
    values = strings.read(script, js.arguments(call)[0]).values
    leaves = (leaf for value in values for leaf in _leaves(Code(script, value.node)))
    is_reached = any(isinstance(leaf, Code) and evidence.is_request(leaf) for leaf in leaves)
    return is_reached and bool(_rewrite(script, call))


RECIPE = Rewriter(
    source=Script,
    weakness=Weakness.SHELL_INJECTION,
    looks_for="command that `child_process` runs in a shell",
    mentions="child_process",
    find=_find,
    rewrite=_rewrite,
    related=strings.built_at,
    reports=_is_open,
    severity=Severity.HIGH,
    keeps_behaviour=False,
    summary=(
        "Ran the command with `execFile`, so each value is exactly one argument. A missing program "
        f"now fails with `ENOENT`. {shell_commands.DASH_NOTE}"
    ),
)
