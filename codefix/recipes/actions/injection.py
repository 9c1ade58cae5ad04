"""Moves expressions out of `run:` and into `env:`, where the shell reads them as data."""

import json
import re
from collections.abc import Iterator
from itertools import count

from codefix.recipes.actions import contexts
from codefix.recipes.actions.quoting import Variable, substitute
from codefix.recipes.actions.script import parse_script
from codefix.recipes.actions.workflow import EXPRESSION, Workflow
from codefix.recipes.interface import UnsureError
from codefix.recipes.rewriting import Rewrite, Rewriter
from codefix.recipes.splicing import Splice, spliced
from codefix.recipes.yaml_source import ABSENT, Node, require_own
from cypherfix_core.records.findings import Severity
from cypherfix_core.weaknesses import Weakness

# The runner sets each of these as GITHUB_…
_SET_BY_RUNNER = re.compile(r"github\.(actor|triggering_actor|(base_|head_)?ref|ref_name|workflow)")


def _expressions(workflow: Workflow, step: Node) -> list[re.Match[str]]:
    found = EXPRESSION.finditer(step["run"].text)
    return [one for one in found if not contexts.is_fixed(workflow, step, one[1])]


def _find(workflow: Workflow) -> Iterator[Node]:
    return (step for step in workflow.steps if _expressions(workflow, step))


def _is_open_to_outsiders(workflow: Workflow, step: Node) -> bool:
    return any(contexts.is_from_outsiders(one[1]) for one in _expressions(workflow, step))


def _rewrite(workflow: Workflow, step: Node) -> Rewrite:
    if not workflow.runs_in_bash(step):
        hint = "Pass the value in `env:`, and read it as `$env:NAME` in PowerShell."
        raise UnsureError("nothing shows that the step runs in bash or sh", hint)
    run, doubt = step["run"], ""
    added: dict[str, str] = {}
    variables = {}
    for found in _expressions(workflow, step):
        expression = found[1].strip()
        name = _name(workflow, step, expression, added)
        is_one_word = contexts.is_one_word(expression)
        may_be_empty = not is_one_word or contexts.may_be_empty(workflow, expression)
        is_json = expression.lower().startswith("tojson(")
        variables[Variable(*found.span(), name, is_one_word, may_be_empty, is_json)] = expression
        if path := contexts.given_shell_syntax(workflow, expression):
            doubt = f"{path} gives `{expression}` a value that the shell has to interpret"
    changes, unquoted = substitute(parse_script(run.text), list(variables))
    if unquoted:
        doubt = f"`{variables[unquoted]}` is not quoted, and may be meant as several words or none"
    splices = _in_scalar(workflow, run, changes)
    if added:
        values = list(step.entries.values())
        above = values[max(values.index(run) - 1, 0)] if run in values else ABSENT
        entries = "\n".join(f"{name}: {_as_yaml(value)}" for name, value in added.items())
        splices.append(workflow.add_within(step, "env", entries, above))
    return Rewrite(splices, doubt=doubt)


def _name(workflow: Workflow, step: Node, expression: str, added: dict[str, str]) -> str:
    """A variable with the expression's value. One that the step lacks is put in `added`."""
    script = EXPRESSION.sub("", step["run"].text)

    def is_untouched(name: str) -> bool:
        return not re.search(rf"(?<![$\w{{]){name}\b", script)

    if _SET_BY_RUNNER.fullmatch(expression) and is_untouched(name := _upper(expression)):
        return name
    if re.fullmatch(r"env\.\w+", expression):
        name = expression.removeprefix("env.")
        if re.search(rf"\b{name}[:=]", workflow.text) and is_untouched(name):
            return f"{name}:-" if re.search(r"\bset +-\w*u|nounset", script) else name
    properties = contexts.properties_of(expression)
    if any(one.startswith("env.") and step["env"][one[4:]] for one in properties):
        raise UnsureError(f"`{expression}` reads the step's own `env`, which cannot read itself")
    value = f"${{{{ {expression} }}}}"
    known = {name: node.text for name, node in step["env"].entries.items()} | added
    for name, held in known.items():
        if held == value and name.isidentifier() and is_untouched(name):
            return name
    # Two words at least, as a tool may read `VERSION`; and none of the runner's own prefixes.
    short = r"^(github\.event\.(?=\w+\.)|(steps|needs)\.)|(?<=\.)outputs\.(?=.*[-_])"
    stem = _upper(re.sub(short, "", properties[0] if properties else "expression.value"))
    stem = re.sub(r"^(?=GITHUB_|RUNNER_|\d)", "WORKFLOW_", stem)
    names = (stem if number == 1 else f"{stem}_{number}" for number in count(1))
    rest = "\n".join([script, *known, *workflow.steps[step]["env"].entries])
    name = next(
        one
        for one in names
        if not re.search(rf"\b{one}\b", rest)
        and not re.search(rf"\b{one}=", workflow.text)
        and not workflow.root["env"][one]
    )
    added[name] = value
    return name


def _upper(name: str) -> str:
    return re.sub(r"[^A-Z0-9]+", "_", name.upper()).strip("_")


def _as_yaml(text: str) -> str:
    return json.dumps(text, ensure_ascii=False) if re.search(r": | #|[\n\t]", text) else text


def _in_scalar(workflow: Workflow, scalar: Node, changes: list[Splice]) -> list[Splice]:
    """Carries changes to a scalar's value over to the text that spells it."""
    require_own(scalar)
    if scalar.style in ("'", '"'):
        value = spliced(scalar.text, changes)
        if scalar.style == "'" and "\n" not in value:
            return [workflow.replace(scalar, "'{}'".format(value.replace("'", "''")))]
        return [workflow.replace(scalar, json.dumps(value, ensure_ascii=False))]
    # Without quotes there are no escapes: the value and its text differ only in white space.
    start = workflow.end_of_line(scalar.start) if scalar.style else scalar.start
    written = [at for at in range(start, scalar.end) if not workflow.text[at].isspace()]
    meant = [at for at, character in enumerate(scalar.text) if not character.isspace()]
    if len(written) != len(meant):
        raise UnsureError("the script has a YAML tag")
    place = dict(zip(meant, written, strict=True))
    return [Splice(place[one.start], place[one.end - 1] + 1, one.text) for one in changes]


RECIPE = Rewriter(
    source=Workflow,
    weakness=Weakness.WORKFLOW_INJECTION,
    looks_for="expression pasted into a `run:` script",
    mentions=r"\$\{\{",
    find=_find,
    rewrite=_rewrite,
    reports=_is_open_to_outsiders,
    severity=Severity.HIGH,
    keeps_behaviour=False,
    summary=(
        "Passed the values to the script in environment variables, so that the shell no longer "
        "reads them as code. Quotes and `$` in a value now arrive as they were written."
    ),
)
