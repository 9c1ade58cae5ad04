"""A workflow, or the file of a composite action."""

import re
from functools import cached_property

from codefix.recipes.yaml_source import Node, YamlSource

# As the runner does, it reads past a `}}` within a string.
EXPRESSION = re.compile(r"\$\{\{((?:'[^']*+'|(?!\}\}|\$\{\{)[^'])*+)\}\}")

_PATH = re.compile(r"(^|/)(\.(github|gitea|forgejo)/workflows/[^/]+|action)\.ya?ml$")
_UNIX = re.compile(r"ubuntu|linux|macos", re.IGNORECASE)


class Workflow(YamlSource):
    @classmethod
    def reads(cls, path: str) -> bool:
        return bool(_PATH.search(path))

    @cached_property
    def jobs(self) -> list[Node]:
        """An action has none, though it has steps."""
        return list(self.root["jobs"].entries.values())

    @cached_property
    def steps(self) -> dict[Node, Node]:
        """Each step, with its job or its action's `runs`."""
        owners = [*self.jobs, self.root["runs"]]
        return {step: owner for owner in owners for step in owner["steps"].items}

    @cached_property
    def events(self) -> set[str]:
        on = self.root["on"]
        return {on.text, *on.entries, *(one.text for one in on.items)} - {""}

    def setting(self, step: Node, name: str) -> str:
        """A step's `shell` or `working-directory`, which its job or workflow may give."""
        above = (self.steps[step]["defaults"]["run"], self.root["defaults"]["run"])
        return next((one[name].text for one in (step, *above) if one[name]), "")

    def runs_in_bash(self, step: Node) -> bool:
        """Or in `sh`. A runner on Windows uses PowerShell unless it is told otherwise."""
        if shell := self.setting(step, "shell"):
            return bool(re.match(r"(/\S*/)?(ba)?sh\b", shell))
        job = self.steps[step]
        labels = job["runs-on"].all_text
        if name := re.fullmatch(r"\$\{\{\s*matrix\.([\w.-]+)\s*\}\}", labels):
            choices = [one.all_text for one in matrix_values(job, name[1])]
            return bool(choices) and all(map(_UNIX.search, choices))
        return bool(job["container"] or ("${{" not in labels and _UNIX.search(labels)))


def action_of(step: Node) -> str:
    """Such as `actions/checkout`, without its version."""
    return step["uses"].text.partition("@")[0].lower()


def matrix_values(job: Node, name: str) -> list[Node]:
    """What `matrix.NAME` may be. Nothing when an expression computes the matrix."""
    matrix = job["strategy"]["matrix"]
    first, *rest = name.split(".")
    if matrix[first].text or matrix["include"].text:
        return []
    values = [*matrix[first].items, *(one[first] for one in matrix["include"].items)]
    for part in rest:
        values = [value[part] for value in values]
    return [] if any("${{" in one.all_text for one in values) else list(filter(None, values))
