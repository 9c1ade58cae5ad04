"""The manual's links lead somewhere, its commands parse, and it names every variable."""

import re
import shlex
from collections import Counter
from itertools import pairwise, takewhile
from pathlib import Path

import pytest
from markdown_it import MarkdownIt
from typer.main import get_command

from cypherfix.cli import app
from cypherfix.cli.command import common_options_last
from cypherfix_core.settings import Settings

ROOT = Path(__file__).parents[1]
PAGES = {
    page: MarkdownIt().enable("table").parse(page.read_text(encoding="utf-8"))
    for page in (ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md")))
}
COMMAND = re.compile(r"(?:^\s*|[|;&] |\$\()(?:[A-Z0-9_]+=\S+ +)*(?:\S*/bin/)?cypherfix (.*)", re.M)
OPERATOR = re.compile(r"[|&;<>()]+$")
PROGRAM = get_command(app)

each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))


def spans(page):
    return [span for token in PAGES[page] for span in token.children or ()]


def anchors(page):
    """As GitHub names them: a heading that is repeated gets a number."""
    titles = [title for opening, title in pairwise(PAGES[page]) if opening.type == "heading_open"]
    names = Counter(re.sub(r"[^\w -]", "", one.content.lower()).replace(" ", "-") for one in titles)
    return {*names, *(f"{name}-{n}" for name, count in names.items() for n in range(1, count))}


def links(page):
    for span in spans(page):
        address = span.attrs.get("href") or span.attrs.get("src")
        if address and "://" not in address:
            path, _, anchor = address.partition("#")
            yield (page.parent / path).resolve() if path else page, anchor


def commands(text):
    """Each `cypherfix` line's subcommand and arguments, up to a pipe, redirection or comment."""
    for line in COMMAND.findall(text.replace("\\\n", " ")):
        lexer = shlex.shlex(line, posix=True, punctuation_chars=True)
        lexer.whitespace_split = True
        words = common_options_last([*takewhile(lambda word: not OPERATOR.match(word), lexer)])
        command = PROGRAM
        while hasattr(command, "commands") and words and not words[0].startswith("-"):
            name = words.pop(0)
            assert name in command.commands, f"cypherfix {line}: no such command"
            command = command.commands[name]
        yield command, words


@each_page
def test_links_and_anchors_resolve(page):
    broken = [
        f"{target}#{anchor}"
        for target, anchor in links(page)
        if not target.exists() or (anchor and anchor not in anchors(target))
    ]
    assert not broken


def test_every_page_is_linked_from_another():
    linked = {target for page in PAGES for target, _ in links(page) if target != page}
    assert set(PAGES) - linked <= {ROOT / "README.md"}


@each_page
def test_examples_parse_and_prose_names_real_options(page):
    for block in (token for token in PAGES[page] if token.type == "fence"):
        for command, words in commands(block.content):
            command.make_context("cypherfix", words)
    # A sentence may leave an argument out, or write LEVEL for it.
    for span in (span for span in spans(page) if span.type == "code_inline"):
        for command, words in commands(span.content.replace(" COMMAND", "")):
            known = {name for one in command.params for name in (*one.opts, *one.secondary_opts)}
            assert {word for word in words if word.startswith("--")} <= {*known, "--help"}


def test_configuration_names_every_variable():
    named = {span.content for span in spans(ROOT / "docs/configuration.md")}
    assert {name.upper() for name in Settings.model_fields} <= named
