"""Seeded damage to every format. MUTATIONS=N makes a run N times as long."""

import json
import os
import random
import re

import msgspec
import pytest

from cypherfix_core.errors import InputError
from cypherfix_core.records.findings import Finding
from cypherfix_core.reports.reading import read_content
from tests.core.reports.every_format import PUBLIC, SAMPLES, SHOP, manifest, needs_public
from tests.samples import rank

LENGTH = int(os.environ.get("MUTATIONS", "1"))
ODD_TEXTS = [
    *("", " ", "\n", "\0", "../..", "{9}", "²", "-1", "NaN", "1e999", "9" * 5000, "CVE-", "CWE-²"),
    *("http://[", "https://a:99999999", "0001-01-01T00:00:00+23:59", "9999-12-31T23:59:59-23:59"),
]
ODD_NUMBERS = [-1, 0, 0.5, 2**63, 10**30, 10**400, 1e308, float("nan"), float("inf")]
ODD = [None, True, "\ud800", [], {}, [[]], [None], [{}], {"": None}, *ODD_TEXTS, *ODD_NUMBERS]
PIECES = re.compile(r'(?<=>)[^<\n]++|(?<==")[^"]*+|<(\w++)>[^<]*+</\1>')
CELLS = re.compile(r'[^,"\n]++')


def slots(node):
    keys = node if isinstance(node, dict) else range(len(node)) if isinstance(node, list) else ()
    for key in keys:
        yield node, key
        yield from slots(node[key])


def shortened(node):
    if isinstance(node, dict):
        return {key: shortened(value) for key, value in node.items()}
    if isinstance(node, list):
        return [shortened(item) for item in node[:2]]
    return node[:200] if isinstance(node, str) else node


def records_of(text):
    try:
        return [json.loads(text)]
    except ValueError:
        return [json.loads(line) for line in text.splitlines()]


def damaged_values(text, chance):
    records = [shortened(record) for record in records_of(text)[:3]]
    places = list(slots(records))
    while True:
        node, key = chance.choice(places)
        before = node.copy()
        if chance.random() < 0.2:
            del node[key]
        else:
            node[key] = chance.choice(ODD)
        yield "\n".join(map(json.dumps, records)).encode()
        node.clear()
        (node.update if isinstance(node, dict) else node.extend)(before)


def damaged_texts(text, chance):
    spans = [piece.span() for piece in (PIECES if text[0] == "<" else CELLS).finditer(text)]
    while True:
        start, end = chance.choice(spans)
        yield (text[:start] + chance.choice(ODD_TEXTS) + text[end:]).encode()


def mutations(text, chance, count):
    damaged = (damaged_values if text.lstrip()[0] in "[{n" else damaged_texts)(text, chance)
    for _ in range(count * LENGTH):
        content = next(damaged)
        if content and chance.random() < 0.2:
            cut = chance.randrange(len(content))
            rest = content[cut + chance.choice([0, 1, 9, len(content)]) :]
            content = content[:cut] + chance.randbytes(chance.randrange(2)) + rest
        yield content


def is_read(name, content):
    """Or else refused in one line. Whatever is read can be ranked, stored and printed."""
    try:
        report = read_content(name, content, [SHOP])
    except InputError as error:
        lines, report = [str(error)], None
    else:
        lines = report.notes
        assert msgspec.json.encode([report, rank("shop", report.findings)])
        stored = msgspec.json.decode(msgspec.json.encode(report.findings), type=list[Finding])
        assert stored == list(report.findings)
    assert all(len(line.encode()) < 2000 and "\n" not in line for line in lines)
    return report is not None


@pytest.mark.parametrize("name", SAMPLES)
def test_damaged_report_is_read_or_refused_in_one_line(name):
    damaged = mutations(SAMPLES[name], random.Random(name), 120)
    assert {is_read(name, content) for content in damaged} == {True, False}


@needs_public
@pytest.mark.parametrize("path", [row["path"] for row in manifest() if row["raw_results"] != "0"])
def test_damaged_public_report_is_read_or_refused_in_one_line(path):
    text = (PUBLIC / path).read_text(encoding="utf-8-sig")
    damaged = mutations(text, random.Random(path), 8)
    assert sum(is_read(path, content) for content in damaged)
