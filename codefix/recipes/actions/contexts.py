"""What is known of the value of a workflow's expression."""

import re

from codefix.recipes.actions.workflow import EXPRESSION, Workflow, matrix_values
from codefix.recipes.yaml_source import Node

PROPERTY = re.compile(r"[A-Za-z_][\w-]*(?:\.[\w*-]+|\[\d+\])+")

_STRING = re.compile(r"'[^']*'")
_FIXED = re.compile(  # GitHub or the repository's owner decides these, and they hold no code
    r"(secrets|runner|strategy|job)\..*|(steps|needs)\.[\w-]+\.(outcome|conclusion|result)"
    r"|github\.(action_path|api_url|event_name|event_path|job|repository(_id|_owner(_id)?)?"
    r"|run_(attempt|id|number)|server_url|sha|token|workspace|event\.(after|before|number)"
    r"|event\.[\w.]+\.(id|number|sha|head_sha|merge_commit_sha|merged|draft|prerelease))"
)
_OUTSIDERS = re.compile(
    r"github\.head_ref|github\.event\.((issue|pull_request|discussion)\.(title|body)"
    r"|(comment|review|review_comment)\.body|pages\S+page_name"
    r"|pull_request\.head\.(ref|label|repo\.(default_branch|description|homepage))"
    r"|(workflow_run\.)?(head_commit|commits\S*)\.(message|(author|committer)\.(name|email))"
    r"|workflow_run\.(head_branch|display_title))"
)
# Names of refs and accounts, and addresses, hold no space.
_ONE_WORD = re.compile(
    r"github\.(ref|ref_name|head_ref|base_ref|actor|triggering_actor|event\.[\w.]+\."
    r"(ref|label|tag_name|head_branch|default_branch|login|full_name|(\w+_)?url))"
    r"|github\.event\.repository\.name"
)
_ALWAYS_SET = ("github.ref", "github.ref_name", "github.actor", "github.triggering_actor")
_UNEXPANDED = re.compile(r"'([\w-]+)=[^'\n]*\$(?!\{\{)|\"([\w-]+)=[^\"\n]*\\[$\"]")  # outputs
_SHELL_SYNTAX = re.compile(r"""[$`"'\\~*]""")


def properties_of(expression: str) -> list[str]:
    """Such as `github.head_ref`."""
    dotted = re.sub(r"\['([\w-]+)'\]", r".\1", expression)
    return PROPERTY.findall(_STRING.sub("", dotted))


def is_from_outsiders(expression: str) -> bool:
    return any(_OUTSIDERS.fullmatch(name.lower()) for name in properties_of(expression))


def is_fixed(workflow: Workflow, step: Node, expression: str) -> bool:
    """Whether nobody who starts a run can put text of their own in it."""
    test = r"(contains|startsWith|endsWith|hashFiles)\([^()]*\)|[\w.-]+\s*[=!]=\s*[\w.-]*"
    rest = re.sub(test, "", _STRING.sub("", re.sub(r"\['([\w-]+)'\]", r".\1", expression)))
    if re.search(r"\(\s*\w+\s*\)|\w\[\D", rest):  # a whole context, or a computed key
        return False
    return all(_is_fixed(workflow, step, name) for name in properties_of(rest))


def is_one_word(expression: str) -> bool:
    return all(_ONE_WORD.fullmatch(one.strip().lower()) for one in expression.split("||"))


def may_be_empty(workflow: Workflow, expression: str) -> bool:
    """Most of an event's properties are empty on other events."""
    name = expression.rpartition("||")[2].strip().lower()
    if name in _ALWAYS_SET:
        return False
    event = "pull_request" if name.endswith("_ref") else name.split(".")[2]
    return not workflow.events or not workflow.events <= {event, f"{event}_target"}


def given_shell_syntax(workflow: Workflow, expression: str) -> str:
    """A file that gives the expression a value such as `$HOME`, which the shell now interprets."""
    for name in properties_of(expression):
        last = name.rpartition(".")[2]
        if ".outputs." in name:
            if last in {"".join(found) for found in _UNEXPANDED.findall(workflow.text)}:
                return workflow.path
            continue
        if name.startswith("github.") and not name.startswith("github.event.inputs."):
            continue
        callers = workflow.others(rf"\b{re.escape(last)}:") if name.startswith("inputs.") else ()
        for file in (workflow, *callers):
            for node in file.root.walk():
                value = node[last]["default"] or node[last]
                given = value.all_text if not value.entries else ""
                if _SHELL_SYNTAX.search(EXPRESSION.sub("", given)):
                    return file.path
    return ""


def _is_fixed(workflow: Workflow, step: Node, name: str) -> bool:
    job = workflow.steps[step]
    context, _, rest = name.removeprefix("github.event.").partition(".")
    if context == "matrix":
        return bool(matrix_values(job, rest))
    if context == "inputs":
        declared = (event["inputs"][rest] for event in workflow.root["on"].entries.values())
        kinds = {one["type"].text for one in declared if one}
        return bool(kinds) and kinds <= {"boolean", "number", "choice"}
    if context == "env":
        value = step["env"][rest] or job["env"][rest] or workflow.root["env"][rest]
        return bool(value) and "${{" not in value.text and f"{rest}=" not in workflow.text
    return bool(_FIXED.fullmatch(name.lower()))
