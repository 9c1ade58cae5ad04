"""Stop libxmljs from substituting entities, which may name any file or URL."""

import re
from collections.abc import Iterator

from tree_sitter import Node

from codefix.recipes.javascript import expressions as js
from codefix.recipes.javascript.origins import name_of
from codefix.recipes.javascript.script import SUFFIXES, Script
from codefix.recipes.rewriting import Rewrite, Rewriter
from codefix.recipes.syntax import ancestors
from cypherfix_core.records.findings import Severity
from cypherfix_core.weaknesses import Weakness

_PARSER = re.compile(r"libxmljs2?\.parseXml(String|Async)?")
_DOCUMENTS = (".xml", ".dtd", ".ent", ".xsl", ".svg", *SUFFIXES)


def _find(script: Script) -> Iterator[Node]:
    for call in script.calls("parseXml", "parseXmlString", "parseXmlAsync"):
        for options in js.arguments(call)[1:2]:
            value = js.option(options, "noent") if js.is_plain_object(options) else None
            is_parser = _PARSER.fullmatch(name_of(script, js.callee(call)))
            if is_parser and value and value.type == "true":
                yield value


def _rewrite(script: Script, value: Node) -> Rewrite:
    paths = script.search("<!ENTITY", _DOCUMENTS).values()
    doubt = next((f"{path} declares entities, which the parser may need" for path in paths), "")
    return Rewrite([script.replace(value, "false")], doubt=doubt)


RECIPE = Rewriter(
    source=Script,
    weakness=Weakness.XXE,
    looks_for="`noent: true` for libxmljs",
    mentions=r"\bnoent\b",
    find=_find,
    rewrite=_rewrite,
    related=lambda _, value: [next(ancestors(value, "call_expression"))],
    severity=Severity.HIGH,
    keeps_behaviour=False,
    summary=(
        "Turned off `noent`, so a document's own entities are not substituted. "
        "`&amp;` and the other standard ones still are."
    ),
)
