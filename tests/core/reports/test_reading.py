import gzip
from pathlib import Path

import pytest

from cypherfix_core.errors import InputError
from cypherfix_core.records.findings import Package
from cypherfix_core.reports.catalog import FORMATS
from cypherfix_core.reports.interface import UnknownReportError
from cypherfix_core.reports.parsing.document import Document
from cypherfix_core.reports.reading import EMPTY, read_content
from tests.core.reports.every_format import PUBLIC, SAMPLES, SHOP, manifest, needs_public
from tests.core.reports.samples import audited, bandit, bandit_result, pip_audit, read, read_report

LOG = "[main]\tINFO\tstarting: now\nWorking... ━━━ 100%\n"
SAVED = {
    "bom": lambda text: text.encode("utf-8-sig"),
    "powershell": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "gzip": lambda text: gzip.compress(text.encode()),
    "with a banner": lambda text: f"{LOG}{text}".encode(),
}


def test_every_format_has_a_sample_that_it_alone_claims():
    for name, text in SAMPLES.items():
        document = Document(text.encode())
        assert [one.NAME for one in FORMATS if one.recognises(document)] == [Path(name).stem]
    assert {Path(name).stem for name in SAMPLES} == {one.NAME for one in FORMATS}


@pytest.mark.parametrize("name", SAMPLES)
def test_report_reads_the_same_however_it_was_saved(name):
    clean = read_content("scan.txt", SAMPLES[name].encode(), [SHOP])
    assert clean.findings or clean.feed
    for form, save in SAVED.items():
        if (form, Path(name).suffix) != ("with a banner", ".csv"):
            assert read_content("scan.txt", save(SAMPLES[name]), [SHOP]) == clean, form


@pytest.mark.parametrize("name", [name for name in SAMPLES if name.endswith(".json")])
def test_json_report_with_a_log_below_it_is_broken_and_not_passed_over(name):
    with pytest.raises(InputError, match="without the scanner's log") as raised:
        read_content(name, f"{SAMPLES[name]}\n{LOG}".encode(), [])
    assert raised.type is InputError


@pytest.mark.parametrize("name", [name for name in SAMPLES if not name.endswith(".csv")])
def test_report_that_was_cut_short_is_broken_and_not_passed_over(name):
    text = SAMPLES[name].rstrip()
    for length in (len(text) // 3, len(text) - 1):
        with pytest.raises(InputError, match=r"cut short at line \d") as raised:
            read_content(name, text[:length].encode(), [])
        assert raised.type is InputError


@pytest.mark.parametrize("shape", [pip_audit, lambda *dependencies: list(dependencies)])
def test_pip_audit_is_read_in_both_shapes(tmp_path, shape):
    content = shape(audited(), audited(), {"name": "mine", "skip_reason": "local"})
    report = read(tmp_path, content, SHOP)
    (finding,) = report.findings
    assert (report.results, report.notes) == (2, ("1 package not audited: mine",))
    assert finding.package == Package("PyPI", "jinja2", "2.10", ("2.10.1",))
    assert finding.advisories == ("PYSEC-2019-217", "CVE-2019-10906")
    assert (finding.severity, finding.severity_assumed) == ("medium", True)


@pytest.mark.parametrize("content", [b"", b"[]", b" [ ]\r\n", "\r\n".encode("utf-16")])
def test_empty_report_is_no_error_and_resolves_nothing(content):
    report = read_content("scan", content, [SHOP])
    assert (report.format, report.results, report.coverage) == (EMPTY, 0, ())
    assert "resolves nothing" in report.notes[0]
    assert ("check that the scan finished" in report.notes[0]) == (b"[" not in content)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("setup.cfg", b"[section]\nkey = 1\n"),
        ("events.jsonl", b'{"a": 1}\n{"a": 2}\n'),
        ("deep.txt", b"[" * 100_000),
        ("package.json", {"dependencies": {"left-pad": "1.0.0"}}),
        ("tsconfig.json", b'{\n // strict\n "compilerOptions": {},\n}'),
        ("names.json", [{"name": "x"}]),
        ("junit.xml", b'<?xml version="1.0"?><testsuites><testsuite name="a"/></testsuites>'),
        ("coverage.xml", b'<!DOCTYPE report SYSTEM "report.dtd"><report name="shop"/>'),
        ("index.html", b'<!DOCTYPE html><html><br>"runs"</html>'),
        ("logo.png", b'\x89PNG\r\n\0\xff\n{"runs"'),
        ("README.md", f"Like this:\n```json\n{SAMPLES['bandit.json']}\n```\n".encode()),
        ("test_scan.py", b'LOGS = [\n    {"version": "2.1.0", "runs": []},\n]\n'),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_file_that_is_no_report_can_be_passed_over(tmp_path, name, content):
    with pytest.raises(UnknownReportError, match=rf"{name}: not a report .{{,70}}$"):
        read(tmp_path, content, name=name)


@pytest.mark.parametrize(
    ("content", "fault"),
    [
        (b'{"runs": [\n{"tool": ', "SARIF report: cut short at line 2"),
        (b'{"runs": [\n {}, ]}', "not valid JSON at line 2, column 6"),
        (b'{"runs": [],\n"a": "\xe9"}', "line 2 is not UTF-8"),
        (b'{"runs": ' + b"[" * 100_000, "nested too deeply"),
        (b'"version": "2.1.0", "runs": []}', "line 1 opens neither"),
        (SAMPLES["bandit.json"].encode() * 2, "a second document starts at line"),
        (bandit(bandit_result(line="x")), r"Bandit report: .* at `results\[0\]\.line_number`"),
        (pip_audit({"version": "1"}), r"field `name` at `dependencies\[0\]`"),
        (SAMPLES["nuclei.json"].encode() + b'{"a" 1}\n{}', "Nuclei .* line 3, column 6"),
        (SAMPLES["zap.xml"].replace("</cweid>", "").encode(), "ZAP .* line 6, column 3"),
        (SAMPLES["openvas_csv.csv"].encode() + b'192.0.2.1,"a', "OpenVAS .* line 4"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_broken_report_names_the_place_of_the_fault(tmp_path, content, fault):
    with pytest.raises(InputError, match=fault) as raised:
        read(tmp_path, content)
    assert raised.type is InputError


def test_missing_file_is_refused(tmp_path):
    with pytest.raises(InputError, match="No such file"):
        read_report(tmp_path / "absent.json", [])


@needs_public
@pytest.mark.parametrize("row", manifest(), ids=lambda row: row["path"])
def test_public_report_gives_the_counts_in_its_manifest(row):
    path = PUBLIC / row["path"]
    report = read_report(path, [])
    cves = {cve for finding in report.findings for cve in finding.cves}
    assert report.format == (row["format"] if path.stat().st_size else EMPTY)
    assert report.results == int(row["raw_results"])
    assert len(report.feed.scores if report.feed else cves) == int(row["distinct_cves"])
    assert len({finding.id for finding in report.findings}) == len(report.findings)


@needs_public
@pytest.mark.parametrize("name", ["MANIFEST.tsv", "README.md"])
def test_text_about_reports_is_no_report(name):
    with pytest.raises(UnknownReportError):
        read_report(PUBLIC / name, [])
