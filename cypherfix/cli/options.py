"""The arguments and options that several commands take."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from cypherfix_core.records.findings import Severity
from sandbox.interface import SandboxChoice

REPO_HELP = "A local path, a git URL, or owner/name."
MODEL_PANEL = "Model"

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
Complete = Annotated[
    bool, Option("--complete", help="The scans left nothing out: resolve whatever they lack.")
]
Level = Annotated[
    Severity | None,
    Option(
        "--severity",
        case_sensitive=False,
        metavar="LEVEL",
        help="This severity and above: info, low, medium, high or critical.",
    ),
]
Concurrency = Annotated[
    int | None,
    Option(
        min=1,
        max=1000,
        metavar="N",
        help="Fixes at once.",
        show_default="16 with a model, else 2 per core",
    ),
]
TestCommand = Annotated[
    str | None, Option(metavar="CMD", help="Runs the tests, in place of what is detected.")
]
Model = Annotated[
    str | None,
    Option(
        "--model",
        metavar="MODEL",
        help="claude-..., an OpenAI model, or bedrock/, openrouter/ or openai_compat/ and a name.",
        rich_help_panel=MODEL_PANEL,
    ),
]
BudgetUsd = Annotated[
    float | None,
    Option(
        min=0,
        metavar="USD",
        help="The most to spend in all.",
        show_default="25",
        rich_help_panel=MODEL_PANEL,
    ),
]
BudgetTokens = Annotated[
    int | None,
    Option(
        min=1,
        metavar="N",
        help="The most tokens in all.",
        show_default="5,000,000 if the model's price is unknown",
        rich_help_panel=MODEL_PANEL,
    ),
]
SessionBudgetUsd = Annotated[
    float | None,
    Option(
        min=0,
        metavar="USD",
        help="The most to spend on one fix.",
        show_default="3",
        rich_help_panel=MODEL_PANEL,
    ),
]
Dashboard = Annotated[
    bool | None,
    Option(
        "--dashboard/--no-dashboard",
        help="Start Ray's dashboard.",
        show_default="with a model",
        rich_help_panel="Ray",
    ),
]
Sandbox = Annotated[
    SandboxChoice,
    Option(
        case_sensitive=False,
        metavar="KIND",
        help="auto, docker, bubblewrap, or none to run no repository code.",
    ),
]
