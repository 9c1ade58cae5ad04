import gzip
import io
import json
import os
import sys
from pathlib import Path

import pytest

from cypherfix.service.context import Context
from cypherfix.service.triaging.sources import SourceReader
from cypherfix_core.errors import InputError
from cypherfix_core.home import Home
from cypherfix_core.records.repositories import Project, Repository
from tests.core.reports.samples import bandit, bandit_result
from tests.core.reports.test_unpacking import zipped
from tests.repositories import make_repository

REPORT = json.dumps(bandit(bandit_result())).encode()


@pytest.fixture
def context(tmp_path):
    with Context(Home.at(tmp_path / "home"), Project("shop", "me")) as opened:
        yield opened


@pytest.fixture
def scans(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("scans/sub").mkdir(parents=True)
    return Path("scans")


def fill(folder, files):
    for name, content in files.items():
        (folder / name).write_bytes(content)


def test_folder_gives_its_reports_and_names_everything_else(context, scans):
    artifact = zipped({"b.json": REPORT, "log.txt": b"done"})
    fill(scans, {"a.json": REPORT, "ci.zip": artifact, "sub/c.gz": gzip.compress(REPORT)})
    fill(scans, {"none.jsonl": b"", "done": b"", ".old.json": REPORT, "app.jar": artifact})
    os.mkfifo(scans / "pipe.json")
    (scans / "device.json").symlink_to(os.devnull)
    (scans / "loop").symlink_to(".")
    sources = SourceReader(context, None)

    reports = sources.read(scans)

    assert [(one.path, one.format) for one in reports] == [
        ("scans/a.json", "bandit"),
        ("scans/ci.zip/b.json", "bandit"),
        ("scans/none.jsonl", "empty"),
        ("scans/sub/c.gz", "bandit"),
    ]
    left = [".old.json", "app.jar", "ci.zip/log.txt", "device.json", "done", "loop", "pipe.json"]
    assert [line.split(": ")[0] for line in sources.passed_over] == [f"scans/{n}" for n in left]


def test_every_fault_is_named_in_one_go(context, scans):
    fill(scans, {"a.json": REPORT[:-9], "b.json": REPORT, "c.txt": b"hi", "sub/d.zip": b"PK\3\4"})

    with pytest.raises(InputError) as raised:
        SourceReader(context, None).read(scans, scans / "c.txt", Path("absent.json"))

    assert [line.split(";")[0] for line in str(raised.value).splitlines()] == [
        "scans/a.json: Bandit report: cut short at line 1",
        "scans/sub/d.zip: the zip is damaged or cut short",
        "scans/c.txt: not a report that CypherFix knows",
        "absent.json: no such file or folder",
    ]


def test_folder_without_a_report_is_no_clean_scan(context, scans):
    fill(scans, {"notes.txt": b"hi"})
    with pytest.raises(InputError, match="scans: holds no report"):
        SourceReader(context, None).read(scans)


def test_file_reached_twice_is_read_once(context, scans):
    fill(scans, {"sub/a.json": REPORT})
    (scans / "latest.json").symlink_to("sub/a.json")
    sources = SourceReader(context, None)

    assert len(sources.read(scans, scans / "sub/../sub/a.json")) == 1
    assert sources.read(scans / "sub") == []


@pytest.mark.parametrize(
    ("content", "results"),
    [(REPORT.decode().encode("utf-16"), 1), (zipped({"a.json": REPORT}), 1), (b"", 0)],
    ids=["utf-16", "zip", "empty"],
)
def test_standard_input_is_read_like_a_file(context, monkeypatch, content, results):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(content)))
    (report,) = SourceReader(context, None).read(Path("-"))
    assert (report.path.split("/")[0], report.results) == ("standard input", results)


def test_pipe_is_read_when_it_is_named(context):
    reading, writing = os.pipe()
    os.write(writing, REPORT)
    os.close(writing)
    with os.fdopen(reading):
        (report,) = SourceReader(context, None).read(Path(f"/dev/fd/{reading}"))
    assert report.results == 1


def test_server_follows_no_link_and_has_no_standard_input(context, scans):
    fill(scans, {"a.json": REPORT, "../outside.json": REPORT})
    (scans / "link.json").symlink_to("../outside.json")
    context.is_server = True

    assert [report.path for report in SourceReader(context, None).read(scans)] == ["scans/a.json"]
    with pytest.raises(InputError, match="regular files only"):
        SourceReader(context, None).read(Path("-"))


def test_pattern_ties_a_report_and_only_its_repository_is_checked_out(context, scans, tmp_path):
    shop = str(make_repository(tmp_path / "shop", {"app.py": "eval(text)\n"}))
    pattern = (f"{scans.resolve()}/{{name}}.json",)
    for name in (shop, str(tmp_path / "never-fetched")):
        context.store.repositories.save(Repository(name=name, url=name, reports=pattern))
    fill(scans, {"shop.json": REPORT, "other.json": b"[]"})

    _, report = SourceReader(context, None).read(scans)

    assert [finding.repository for finding in report.findings] == [shop]
    assert list(context.trees) == [shop]
