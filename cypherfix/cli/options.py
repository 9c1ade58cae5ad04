"""The arguments and options that several commands take."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from cypherfix_core.records.findings import Severity
from sandbox.interface import SandboxChoice

REPO_HELP = "A local path, a git URL, or owner/name."

Inputs = Annotated[
    list[Path] | None,
    Argument(metavar="INPUT", help="Reports, RedAmon exports, or folders of them; - is stdin."),
]
Id = Annotated[str, Argument(metavar="ID", help="A remediation's id, or the start of one.")]
Ids = Annotated[list[str] | None, Argument(metavar="ID", help="Ids of remediations.")]
Repo = Annotated[str | None, Option("--repo", metavar="REPO", help=REPO_HELP)]
Neo4j = Annotated[bool, Option("--neo4j", help="Read the graph at NEO4J_URI.")]
Github = Annotated[
    list[str] | None,
    Option("--github", metavar="OWNER[/NAME]", help="Read the alerts that are open on GitHub."),
]
Level = Annotated[
    Severity | None, Option("--severity", case_sensitive=False, help="This severity and above.")
]
Concurrency = Annotated[
    int | None,
    Option(min=1, max=1000, metavar="N", help="Sessions at once.", show_default="2 per core"),
]
TestCommand = Annotated[
    str | None, Option(metavar="CMD", help="Runs the tests, in place of what is detected.")
]
Model = Annotated[
    str | None,
    Option(
        "--model",
        metavar="M",
        help="claude-..., an OpenAI model, or bedrock/, openrouter/ or openai_compat/ and a name.",
    ),
]
BudgetUsd = Annotated[
    float | None, Option(min=0, metavar="X", help="The most to spend in all.", show_default="25")
]
BudgetTokens = Annotated[int | None, Option(min=1, metavar="N", help="The most tokens in all.")]
Dashboard = Annotated[
    bool | None,
    Option(
        "--dashboard/--no-dashboard", help="Start Ray's dashboard.", show_default="with a model"
    ),
]
Sandbox = Annotated[
    SandboxChoice, Option(case_sensitive=False, help="With none, no repository code is run.")
]
