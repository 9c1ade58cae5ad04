"""The web app rewords the server's advice by its phrases, so the two must keep in step."""

import ast
import json
import re
from functools import cache
from pathlib import Path

import pytest
from pydantic_ai import exceptions as provider

from cypherfix_core.errors import InputError
from cypherfix_core.llm.budgets import _Balance, _CallCost
from cypherfix_core.llm.retries import explain
from cypherfix_core.llm.routes import Credentials, Route, configure_with
from cypherfix_core.records.spending import Budget, Usage

ROOT = Path(__file__).parents[2]
PACKAGES = "actors", "codefix", "cypherfix", "cypherfix_core", "sandbox", "triage"
TEXT = r'"(?:[^"\\]|\\.)*"'
ALTERNATIVES = re.compile(r"\((?:\?:)?(?!\?)([^()]*\|[^()]*)\)")
FOR_A_TERMINAL = re.compile(r"--[a-z]|`cypherfix|\"[^\"\n]*[A-Z]_[A-Z]")  # saves parsing the rest
FAILURES = (
    provider.ModelAuthenticationError("x", "401"),
    provider.ModelNotFoundError("x", "no such model"),
    provider.ModelHTTPError(301, "x"),
    provider.ModelHTTPError(405, "x"),
    provider.ModelConnectionError("x", "refused", phase="connect"),
)


@cache
def phrases():
    """The patterns of advice.ts, with one for each alternative."""
    source = (ROOT / "webapp/src/ui/advice.ts").read_text(encoding="utf-8")
    constants = dict(re.findall(rf"const (\w+) =\s+({TEXT});", source))
    table = source.partition("const PHRASES")[2].partition("\n];")[0]
    written = re.findall(rf"^  \[\s*({TEXT}|`[^`]*`),", table, re.MULTILINE)
    assert len(written) == table.count("\n  [") > 0
    patterns = (json.loads(one) if one[0] == '"' else one[1:-1] for one in written)
    return [
        re.sub(r"\$\{(\w+)\}", lambda name: json.loads(constants[name[1]]), one)
        for pattern in patterns
        for one in spelled_out(pattern)
    ]


def spelled_out(pattern):
    if not (group := ALTERNATIVES.search(pattern)):
        return [pattern]
    head, tail = pattern[: group.start()], pattern[group.end() :]
    return [one for part in group[1].split("|") for one in spelled_out(head + part + tail)]


def texts_in(node):
    """Those of the source, without docstrings. A word stands for each value that is put in."""
    match node:
        case ast.Constant(str(text)):
            yield text
        case ast.JoinedStr(parts):
            yield "".join(one.value if isinstance(one, ast.Constant) else "x" for one in parts)
        case ast.Expr(ast.Constant()):
            pass
        case _:
            for child in ast.iter_child_nodes(node):
                yield from texts_in(child)


def said_of_a_model(route):
    """These name the route's own variables, which the source's texts do not show."""
    name = {Route.ANTHROPIC: "claude-x", Route.OPENAI: "gpt-x"}.get(route, f"{route}/maker/x")
    address = "https://models.example"
    for faulty in ({}, {"api_key": "é", "base_url": address}, {"api_key": "k", "base_url": "?"}):
        with pytest.raises(InputError) as refusal:
            configure_with(name, Credentials(**faulty))
        yield str(refusal.value)
    config = configure_with(name, Credentials(api_key="a-long-key", base_url=address))
    for error in FAILURES:
        yield str(explain(error, config, 1))


def said_of_budgets():
    for is_shared in (True, False):
        yield str(_Balance(Budget(1), is_shared).refusal(_CallCost(1, 2, 0), 1, Usage()))


def test_server_still_says_every_phrase_that_the_browser_rewords():
    files = (path for package in PACKAGES for path in (ROOT / package).rglob("*.py"))
    sources = filter(FOR_A_TERMINAL.search, (path.read_text(encoding="utf-8") for path in files))
    said = {text for source in sources for text in texts_in(ast.parse(source))}
    said |= {text for route in Route for text in said_of_a_model(route)}
    said |= set(said_of_budgets())

    assert [one for one in phrases() if not any(map(re.compile(one).search, said))] == []


@pytest.mark.parametrize("route", Route)
def test_no_variable_of_a_model_reaches_the_browser(route):
    for text in said_of_a_model(route):
        assert not re.search("[A-Z]_[A-Z]", re.sub("|".join(phrases()), "", text)), text
