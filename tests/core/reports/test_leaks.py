import json

import pytest

from cypherfix_core.errors import InputError
from cypherfix_core.records.findings import Asset, Kind, Signal
from cypherfix_core.reports.formats import gitleaks, trufflehog
from cypherfix_core.reports.parsing.document import Document
from tests.core.reports.samples import at, read, result, run, sarif, target
from triage.grouping import group

# No detector knows these, so only the readers can hide them.
VALUE, OTHER, PASSWORD = "zq81kfh277xa90bb31lmq4w7", "pv55rrd102ne48cc77hjt6y2", "k9vvq2ex"
OLD, NEW = "a1" * 20, "b2" * 20
LOG = {"level": "info-0", "ts": "2025-01-01T00:00:00Z", "logger": "trufflehog"}


def v8(value=VALUE, line=2, **fields):
    return {
        "RuleID": "acme-key",
        "Description": "Found a key.",
        "StartLine": line,
        "EndLine": line,
        "Match": f"connect('{value}')",
        "Secret": value,
        "File": "app.py",
        "Commit": "",
        "Entropy": 4.1,
        "Message": f"Add {value}",
        "Tags": None,
    } | fields


def v7(value=VALUE, **fields):
    return {
        "line": f"connect('{value}')",
        "lineNumber": 2,
        "offender": value,
        "commit": OLD,
        "repoURL": f"https://ci:{value}@forge.test/acme/shop.git",
        "rule": "Acme key",
        "commitMessage": f"Add {value}",
        "file": "app.py",
    } | fields


def v3(value=VALUE, source=None, **fields):
    return {
        "SourceMetadata": {"Data": source or {"Filesystem": {"file": "app.py", "line": 2}}},
        "DetectorName": "Acme",
        "Verified": False,
        "VerificationError": f"refused {value}",
        "Raw": value,
        "RawV2": "",
        "Redacted": value,
        "ExtraData": {"key": value},
    } | fields


def v2(*values):
    text = " ".join(values)
    shown = {"commit": f"Add {text}", "diff": f"+{text}", "printDiff": text, "commitHash": OLD}
    return shown | {"path": "app.py", "reason": "High Entropy", "stringsFound": values}


def lines(*records):
    return "\n".join(r if isinstance(r, str) else json.dumps(r) for r in records).encode()


def shop(*code):
    return target({"app.py": "\n".join(("import acme", *code, "end()"))}, named=True)


def scans(reader, content):
    return [(scan.subject, scan.is_partial) for scan in reader.read(Document(content)).scans]


IN_GIT = {"Git": {"file": "app.py", "line": 2, "commit": OLD, "repository": v7()["repoURL"]}}
SHAPES = {
    "gitleaks 8": [v8()],
    "gitleaks 8, redacted": [v8("REDACTED")],
    "gitleaks 8, partly redacted": [v8(VALUE[:6] + "...")],
    "gitleaks 7": [v7()],
    "trufflehog 2": lines(v2(VALUE)),
    "trufflehog 3": lines(v3()),
    "trufflehog 3, git": lines(v3(source=IN_GIT)),
    "trufflehog 3, URL": lines(v3(f"postgres://app:{VALUE}@db.test:5432")),
    "trufflehog 3, two parts": lines(v3("id-4471-0092", RawV2=f"id-4471-0092:{VALUE}")),
}


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("code", [(f"connect('{VALUE}')",), ("moved()", f"connect('{VALUE}')"), ()])
def test_value_is_nowhere_in_what_is_read(tmp_path, shape, code):
    report = read(tmp_path, SHAPES[shape], shop(*code))
    (finding,) = report.findings
    assert (report.format, report.results) == (shape.split()[0], 1)
    assert (finding.kind, finding.signals) == (Kind.SECRET, (Signal.SECRET_EXPOSED,))
    assert (finding.repository, finding.location.path) == ("acme/shop", "app.py")
    assert VALUE[:6] not in repr(report)


def test_second_part_of_a_credential_is_hidden_on_the_next_line(tmp_path):
    content = lines(v3(RawV2=VALUE + OTHER))
    (finding,) = read(tmp_path, content, shop(f"connect('{VALUE}',", f"  '{OTHER}')")).findings
    assert finding.evidence.endswith("2 [MASKED]\n3   '[MASKED]')")


@pytest.mark.parametrize(
    "content",
    [
        [v8(StartLine=VALUE)],
        [v7(lineNumber=VALUE)],
        lines(v3(), v3(Verified=VALUE)),
        lines(v3(), v3())[:-30],
        lines(v2(VALUE) | {"stringsFound": VALUE}),
    ],
)
def test_broken_report_is_refused_without_its_values(tmp_path, content):
    with pytest.raises(InputError, match=r"(gitleaks|TruffleHog) report") as error:
        read(tmp_path, content)
    assert VALUE[:6] not in str(error.value)


def test_another_token_on_the_same_line_is_another_finding(tmp_path):
    reports = (read(tmp_path, lines(v3(v)), shop(f"connect('{v}')")) for v in (VALUE, OTHER))
    assert len({report.findings[0].id for report in reports}) == 2


def test_id_depends_on_neither_a_guessable_value_nor_its_verification(tmp_path):
    first = read(tmp_path, lines(v3(PASSWORD)), shop(f"connect('{PASSWORD}')"))
    second = read(tmp_path, lines(v3("w4tt7hna", Verified=True)), shop("connect('w4tt7hna')"))
    assert first.findings[0].id == second.findings[0].id
    assert (first.findings[0].severity_assumed, second.findings[0].severity) == (True, "critical")


def test_secret_that_is_left_only_in_history_keeps_its_id_and_names_its_commit(tmp_path):
    content = [v8(Commit=NEW, Date="2024-02-01"), v8(Commit=OLD, Date="2023-02-01")]
    (before,) = read(tmp_path, content, shop(f"connect('{VALUE}')")).findings
    (after,) = read(tmp_path, content, shop("unrelated()")).findings
    assert (after.id, after.evidence) == (before.id, "")
    assert f"commit {OLD[:12]}" in after.description


@pytest.mark.parametrize(
    ("from_gitleaks", "from_trufflehog", "remediations"),
    [
        ([VALUE], [VALUE], 1),
        (["REDACTED"], [VALUE], 1),
        ([VALUE], [f"https://app:{VALUE}@db.test"], 1),
        ([PASSWORD], [f"https://app:{PASSWORD}@db.test"], 1),
        ([VALUE], [OTHER], 2),
        ([VALUE, OTHER], [OTHER, VALUE], 2),
        ([PASSWORD, "w3ttn8ab"], ["w3ttn8ab", PASSWORD], 2),
    ],
)
def test_one_line_holds_as_many_remediations_as_secrets(
    tmp_path, from_gitleaks, from_trufflehog, remediations
):
    repository = shop(f"connect('{VALUE}', '{OTHER}')")
    first = read(tmp_path, list(map(v8, from_gitleaks)), repository)
    second = read(tmp_path, lines(*map(v3, from_trufflehog)), repository)
    assert len(group(first.findings + second.findings)) == remediations


def test_short_password_leaves_nothing_to_try_guesses_against(tmp_path):
    first, second = (read(tmp_path, [v8(value)]) for value in (PASSWORD, "w3ttn8ab"))
    assert first.findings == second.findings


def test_gitleaks_means_the_same_in_sarif(tmp_path):
    place = at(startLine=2, startColumn=10, endColumn=34, snippet={"text": VALUE})
    leak = result("acme-key", locations=place, partialFingerprints={"commitSha": OLD})
    repository = shop(f"connect('{VALUE}')")
    in_sarif = read(tmp_path, sarif(run(leak, tool="gitleaks")), repository)
    assert in_sarif.findings == read(tmp_path, [v8(Commit=OLD)], repository).findings


def test_link_of_a_leak_selects_its_repository(tmp_path):
    leak = v8(Commit=OLD, Link=f"https://forge.test/acme/blog/blob/{OLD}/app.py#L2")
    repositories = (target({"app.py": ""}, name) for name in ("acme/shop", "acme/blog"))
    assert read(tmp_path, [leak], *repositories).findings[0].repository == "acme/blog"


def test_placeholder_in_a_url_is_not_exposed(tmp_path):
    (finding,) = read(tmp_path, lines(v3("postgres://app:password@db.test"))).findings
    assert finding.signals == ()


def test_repeats_are_counted_and_keep_their_verification(tmp_path):
    report = read(tmp_path, lines(v3(), v3(Verified=True), v3()), shop())
    assert (report.results, [finding.severity for finding in report.findings]) == (3, ["critical"])
    assert report.notes == ("2 results set aside (the same secret at the same place)",)


def test_each_string_of_an_old_result_is_a_finding(tmp_path):
    report = read(tmp_path, lines(v2(VALUE, OTHER)))
    assert (report.results, len(group(report.findings))) == (1, 2)


@pytest.mark.parametrize(
    ("source", "asset"),
    [
        ({"Docker": {"file": "/app.py", "image": "acme/shop:7"}}, Asset("image", "acme/shop")),
        ({"S3": {"bucket": "backups", "file": "app.py"}}, Asset("s3", "backups")),
        ({"Slack": {"channel_name": "ops", "visibility": 1}}, Asset("slack", "ops")),
        ({"Forager": {"Metadata": {"Npm": {"package": "left"}}}}, Asset("npm", "left")),
        ({"Stdin": {}}, Asset("stdin", "source")),
    ],
)
def test_secret_outside_a_repository_is_not_tied_to_a_namesake(tmp_path, source, asset):
    (finding,) = read(tmp_path, lines(v3(source=source)), target({"app.py": ""})).findings
    assert (finding.repository, finding.location, finding.assets) == (None, None, (asset,))


@pytest.mark.parametrize("content", [b"null\n", lines(LOG | {"msg": "finished scanning"})])
def test_clean_scan_is_an_empty_report(tmp_path, content):
    report = read(tmp_path, content)
    assert (report.results, report.findings, report.notes) == (0, (), ())


def test_log_among_results_is_counted_and_never_quoted(tmp_path):
    error = LOG | {"level": "error", "msg": f"cannot clone {OTHER}"}
    finish = LOG | {"msg": "finished scanning"}
    report = read(tmp_path, lines("TruffleHog.", error, v3(), finish), shop())
    assert (report.results, report.notes) == (1, ("1 error in TruffleHog's log",))


def test_log_that_never_finishes_is_not_a_clean_scan(tmp_path):
    with pytest.raises(InputError, match="did not finish"):
        read(tmp_path, lines(LOG | {"msg": "running source"}))


def test_only_a_whole_scan_of_files_can_show_that_a_secret_is_gone():
    assert scans(gitleaks, json.dumps([v8()]).encode()) == [("", False)]
    assert scans(gitleaks, json.dumps([v7()]).encode()) == [("history", True)]
    assert scans(gitleaks, b"null") == []
    assert scans(trufflehog, lines(v3())) == [("", False)]
    assert scans(trufflehog, lines(v3(Verified=True))) == [("", True)]
    assert scans(trufflehog, lines(LOG | {"msg": "running source"}, v3())) == [("", True)]


@pytest.mark.parametrize(
    ("written", "line"),
    [(2, 2), ("2", 2), ("two", 0), ("9" * 5000, 0)],
    ids=["number", "text", "word", "huge"],
)
def test_trufflehog_line_may_be_written_as_text(tmp_path, written, line):
    result = v3(source={"Filesystem": {"file": "app.py", "line": written}})
    (finding,) = read(tmp_path, lines(result), shop(f"connect('{VALUE}')")).findings
    assert finding.location.line == line


def test_token_is_masked_in_a_rules_name_and_when_a_colour_code_splits_it(tmp_path):
    body = "a1B2" * 9
    report = read(tmp_path, sarif(run(result(f"R ghp_{body}", f"Saw ghp_\x1b[1m{body}"))))
    assert report.findings[0].title == "Saw [MASKED]"
    assert body not in repr(report)
