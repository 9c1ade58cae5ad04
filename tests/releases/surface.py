"""Everything that a release promises to keep, one promise a line."""

import inspect

from msgspec import NODEFAULT, Struct, json
from msgspec import inspect as types
from typer.main import get_command

import cypherfix
from cypherfix.api import sockets
from cypherfix.api.app import create_app
from cypherfix.cli import app
from cypherfix_core.home import Home
from cypherfix_core.records.campaigns import Placement, Stage, Status
from cypherfix_core.records.changes import Change
from cypherfix_core.records.findings import Finding
from cypherfix_core.records.forges import CiStatus, PullStatus, Turns
from cypherfix_core.records.options import CampaignRequest, TriageRequest
from cypherfix_core.records.projects import Profile, RedAmonRow
from cypherfix_core.records.remediations import Remediation, Review
from cypherfix_core.records.repositories import Repository
from cypherfix_core.records.scans import StoredScan
from cypherfix_core.settings import Settings
from cypherfix_core.store.events import RunEvent

# What each table's `record` column holds.
RECORDS = {
    "projects": Profile,
    "redamon_rows": RedAmonRow,
    "repositories": Repository,
    "findings": Finding,
    "scans": list[StoredScan],
    "backlog": dict[str, int],
    "remediations": Remediation,
    "reviews": Review,
    "changes": Change,
    "campaigns": CampaignRequest,
    "triages": TriageRequest,
    "paces": Turns,
    "events": RunEvent,
}
OTHER_COLUMNS = {
    "placement": Placement,
    "stage": Stage,
    "status": Status,
    "pr_status": PullStatus,
    "ci_status": CiStatus,
}


def surface():
    return {*_python(), *_commands(get_command(app), "cypherfix"), *_routes(), *_stored()} | {
        f"variable {name.upper()}" for name in Settings.model_fields
    }


def _python():
    for name in cypherfix.__all__:
        public = getattr(cypherfix, name)
        if name.endswith("Error"):
            yield from (f"python {name} is {base.__name__}" for base in public.__mro__[1:-2])
            continue
        for place, one in enumerate(inspect.signature(public).parameters.values()):
            if inspect.isclass(public):
                yield f"python {name}.{one.name}"
            else:
                kind = "keyword" if one.kind is one.KEYWORD_ONLY else f"argument {place + 1}"
                shown = one.replace(annotation=one.empty)
                yield f"python {name}({shown}) {kind}"


def _commands(command, name):
    yield f"command {name}"
    for one in command.params:
        flags = [flag for flag in (*one.opts, *one.secondary_opts) if flag.startswith("-")]
        for spelling in flags or [one.metavar or one.name]:
            yield f"command {name} {spelling}"
            for choice in getattr(one.type, "choices", ()):
                yield f"command {name} {spelling} {choice}"
    for word, below in getattr(command, "commands", {}).items():
        yield from _commands(below, f"{name} {word}")


def _routes():
    for path, methods in create_app(Home.from_environment()).openapi()["paths"].items():
        for method, operation in methods.items():
            yield (route := f"route {method.upper()} {path}")
            asked = (one for one in operation.get("parameters", ()) if one["in"] == "query")
            yield from (f"{route} ?{one['name']}" for one in asked)
    yield from (f"socket {route.path}" for route in sockets.router.routes)


def _stored():
    for column, record in (RECORDS | OTHER_COLUMNS).items():
        yield from (f"stored {line}" for line in _shape(types.type_info(record), column))


def _shape(info, path):
    """By the names in the JSON, as classes may be renamed. A default is left out, so it counts."""
    if isinstance(info, types.StructType):
        path += f"[{info.tag}]" if info.tag else ""
        for field in info.fields:
            yield (below := f"{path}.{field.encode_name}")
            if field.default is not NODEFAULT and not isinstance(field.default, Struct):
                yield f"{below} defaults to {json.encode(field.default).decode()}"
            yield from _shape(field.type, below)
    elif isinstance(info, types.EnumType):
        yield from (f"{path} may be {member.value}" for member in info.cls)
    else:
        parts = (getattr(info, name, None) for name in ("item_type", "key_type", "value_type"))
        for part in (*getattr(info, "types", ()), *filter(None, parts)):
            yield from _shape(part, path)
