import copy
import csv
import json
import random
from pathlib import Path

import msgspec
import pytest

from cypherfix_core.errors import InputError
from cypherfix_core.records.findings import Package
from cypherfix_core.reports import reading
from cypherfix_core.reports.interface import UnknownReportError
from cypherfix_core.reports.reading import FORMATS, read_report
from tests.core.reports.samples import (
    at,
    audited,
    bandit,
    bandit_result,
    pip_audit,
    read,
    result,
    run,
    sarif,
    target,
)

PUBLIC = Path(__file__).parents[4] / "shared" / "reports"
SHOP = target({"app.py": "eval('é')\n", "requirements.txt": "jinja2==2.10\n"})
RULE = {
    "id": "R1",
    "messageStrings": {"m": {"text": "{0}"}},
    "properties": {"tags": ["secret", "CWE-798"], "security-severity": "7"},
}
SAMPLES = {
    "bandit": bandit(
        bandit_result(code="eval('é')", issue_cwe={"id": 78}),
        bandit_result("/ci/app.py", 2, "pw = 'abcd'", "B105", issue_text="Password: 'abcd'"),
        metrics={"_totals": {"nosec": 1}},
    ),
    "pip_audit": pip_audit(audited(description="é"), {"name": "mine", "skip_reason": "local"}),
    "sarif": sarif(
        run(
            result(
                ruleIndex=0,
                message={"id": "m", "arguments": ["é"]},
                locations=at(base="A", startLine=1, endLine=2, snippet={"text": "eval"}),
            ),
            result(
                "CVE-2020-1",
                "Package: jinja2\nInstalled Version: 2.10",
                locations=at("requirements.txt", startLine=2),
            ),
            rules=[RULE],
            originalUriBaseIds={"A": {"uri": "file:///src/"}},
            versionControlProvenance=[{"repositoryUri": "https://forge.example/acme/shop"}],
        )
    ),
}
SAVED = {
    "bom": lambda text: text.encode("utf-8-sig"),
    "powershell": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "progress bar": lambda text: f"[main]\tINFO\tstarting\nWorking... ━━━ 100%\n{text}".encode(),
}


@pytest.mark.parametrize("name", SAMPLES)
@pytest.mark.parametrize("form", SAVED)
def test_report_reads_the_same_however_it_was_saved(tmp_path, name, form):
    clean = read(tmp_path, SAMPLES[name], SHOP, name="scan.txt")
    text = json.dumps(SAMPLES[name], indent=1, ensure_ascii=False, sort_keys=True)
    assert clean.format == name
    assert read(tmp_path, SAVED[form](text), SHOP, name="scan.txt") == clean


@pytest.mark.parametrize("shape", [pip_audit, lambda *dependencies: list(dependencies)])
def test_pip_audit_is_read_in_both_shapes(tmp_path, shape):
    content = shape(audited(), audited(), {"name": "mine", "skip_reason": "local"})
    report = read(tmp_path, content, SHOP)
    (finding,) = report.findings
    assert (report.results, report.notes) == (2, ("1 package not audited: mine",))
    assert finding.package == Package("PyPI", "jinja2", "2.10", ("2.10.1",))
    assert finding.advisories == ("PYSEC-2019-217", "CVE-2019-10906")
    assert (finding.severity, finding.severity_assumed) == ("medium", True)


@pytest.mark.parametrize(
    "content",
    [
        b"",
        b"null",
        b"PK\x03\x04\xff\xfe",
        b"[section]\nkey = 1\n",
        b'{"a": 1}\n{"a": 2}\n',
        b"[" * 100_000,
        {"dependencies": {"left-pad": "1.0.0"}},
        {"results": [], "errors": []},
        [{"name": "x"}],
    ],
    ids=lambda content: str(content)[:20],
)
def test_file_that_is_no_report_can_be_passed_over(tmp_path, content):
    with pytest.raises(UnknownReportError, match=r"report\.json: "):
        read(tmp_path, content)


@pytest.mark.parametrize(
    ("content", "fault"),
    [
        (b'{"runs": [\n{"tool": ', "SARIF report: cut short at line 2"),
        (b'{"runs": [\n {}, ]}', "not valid JSON at line 2, column 6"),
        (b'{"runs": [],\n"a": "\xe9"}', "line 2 is not UTF-8"),
        (b'{"runs": ' + b"[" * 100_000, "nested too deeply"),
        (bandit(bandit_result(line="x")), r"Bandit report: .* at `results\[0\]\.line_number`"),
        (pip_audit({"version": "1"}), r"field `name` at `dependencies\[0\]`"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_broken_report_names_the_place_of_the_fault(tmp_path, content, fault):
    with pytest.raises(InputError, match=fault) as raised:
        read(tmp_path, content)
    assert raised.type is InputError


def test_missing_or_huge_file_is_refused(tmp_path, monkeypatch):
    with pytest.raises(InputError, match="No such file"):
        read_report(tmp_path / "absent.json", [])
    monkeypatch.setattr(reading, "MAX_BYTES", 10)
    with pytest.raises(InputError, match="larger than"):
        read(tmp_path, SAMPLES["sarif"])


ODD = [
    None,
    True,
    -1,
    0,
    10**30,
    1e308,
    "",
    " ",
    "\n",
    "\0",
    "../..",
    "{9}",
    "\ud800",
    [],
    {},
    [[]],
]


def slots(node):
    keys = node if isinstance(node, dict) else range(len(node)) if isinstance(node, list) else ()
    for key in keys:
        yield node, key
        yield from slots(node[key])


def mutated(sample, chance):
    sample = copy.deepcopy(sample)
    node, key = chance.choice(list(slots(sample)))
    if chance.random() < 0.2:
        del node[key]
    else:
        node[key] = chance.choice(ODD)
    content = json.dumps(sample).encode()
    if chance.random() < 0.2:
        cut = chance.randrange(len(content))
        return content[:cut] + chance.randbytes(1) + content[cut + chance.randrange(9) :]
    return content


@pytest.mark.parametrize("name", SAMPLES)
def test_damaged_report_is_read_or_refused_in_one_line(tmp_path, name):
    chance = random.Random(name)
    reports, refusals = [], []
    for _ in range(1000):
        try:
            reports.append(read(tmp_path, mutated(SAMPLES[name], chance), SHOP))
        except InputError as error:
            refusals.append(str(error))
    assert msgspec.json.encode(reports)
    assert min(len(reports), len(refusals)) > 100
    assert not any("\n" in line for line in refusals + [n for r in reports for n in r.notes])


@pytest.mark.skipif(not PUBLIC.is_dir(), reason="the public scanner reports are not here")
def test_public_reports_are_recognised_and_counted():
    with (PUBLIC / "MANIFEST.tsv").open() as manifest:
        rows = list(csv.DictReader(manifest, delimiter="\t"))
    for row in rows:
        if row["format"] not in [reader.NAME for reader in FORMATS]:
            with pytest.raises(UnknownReportError):
                read_report(PUBLIC / row["path"], [])
            continue
        report = read_report(PUBLIC / row["path"], [])
        cves = {cve for finding in report.findings for cve in finding.cves}
        assert (report.format, report.results) == (row["format"], int(row["raw_results"]))
        assert len(cves) == int(row["distinct_cves"])
        assert len({finding.id for finding in report.findings}) == len(report.findings)
