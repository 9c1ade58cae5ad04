import json
from datetime import UTC, datetime

import pytest

from cypherfix_core.errors import InputError
from cypherfix_core.records.findings import Asset, Kind, Signal
from tests.core.reports.host_samples import SITE, match, nuclei, report_of, scans_of


def test_lines_an_array_and_the_old_keys_give_the_same_finding():
    new = match("leak", more={"matcher-name": "env"}, tags=["exposure", "config"])
    info = new["info"] | {"tags": "exposure,config"}
    old = {"templateID": "leak", "matcher_name": "env", "info": info, "host": SITE}
    (finding,) = report_of(nuclei(new)).findings
    assert (finding.rule, finding.kind) == ("leak:env", Kind.ENDPOINT)
    assert report_of(json.dumps([new], indent=2)).findings == (finding,)
    assert report_of(nuclei(old | {"matched": f"{SITE}/search"})).findings == (finding,)


def test_a_cve_has_its_ratings_and_is_on_the_host():
    rating = {"cve-id": ["cve-2021-41773"], "cwe-id": ["cwe-22"], "cvss-score": 7.5}
    result = match(more={"ip": "203.0.113.9"}, classification=rating | {"epss-score": 0.9})
    (finding,) = report_of(nuclei(result)).findings
    assert (finding.cves, finding.cwes) == (("CVE-2021-41773",), ("CWE-22",))
    assert (finding.kind, finding.cvss, finding.epss) == (Kind.HOST, 7.5, 0.9)
    assert finding.assets == (Asset("host", "shop.example.com", SITE, "203.0.113.9", 443),)
    assert finding.signals == (Signal.CHAIN_REACHABILITY,)


def test_nulls_and_impossible_ratings_are_not_taken():
    rating = {"cve-id": None, "cwe-id": None, "cvss-score": 75, "epss-score": "NaN"}
    result = match("x", severity="unknown", tags=None, classification=rating)
    (finding,) = report_of(nuclei(result)).findings
    assert (finding.severity_assumed, finding.cvss, finding.epss) == (True, None, None)


def test_payloads_of_one_parameter_are_one_finding_with_a_lasting_id():
    def fuzzed(parameter, payload):
        more = {"is_fuzzing_result": True, "fuzzing_parameter": parameter}
        return match(at=f"{SITE}/search?{parameter}={payload}", more=more)

    first = report_of(nuclei(fuzzed("q", 1), fuzzed("q", 2), fuzzed("sort", 1))).findings
    second = report_of(nuclei(fuzzed("sort", 3), fuzzed("q", 4))).findings
    assert sorted(f.id for f in first) == sorted(f.id for f in second)
    assert first[0].signals == (Signal.DAST_CONFIRMED, Signal.INJECTABLE_PARAM)


def test_traffic_and_extracted_values_are_not_kept():
    more = dict.fromkeys(("request", "response", "curl-command"), "X-Own: opensesame")
    more |= {"extracted-results": ["opensesame"], "meta": {"login": "opensesame"}}
    at = "https://me:opensesame@shop.example.com/a;jsessionid=opensesame?s=opensesame"
    text = nuclei(match("leak", at, more | {"url": at}))
    assert report_of(text).findings[0].evidence == f"Matched at {SITE}/a"
    assert "opensesame" not in repr((report_of(text), scans_of(text)))


def test_a_report_vouches_only_for_the_templates_that_it_shows_on_each_target():
    missed = {"matcher-status": False, "matched-at": None}
    text = nuclei(match("a"), match("b", more=missed), match("c", more=missed | {"error": "EOF"}))
    report, scans = report_of(text), scans_of(text)
    assert (report.results, [finding.rule for finding in report.findings]) == (3, ["a"])
    assert report.notes[0] == "1 result set aside, where the template did not match: b"
    assert {subject: scan.is_partial for subject, scan in scans.items()} == {
        f"{SITE} (a)": False,
        f"{SITE} (b)": False,
        f"{SITE} (c)": True,
    }
    assert scans[f"{SITE} (a)"].at == datetime(2024, 5, 1, 10, 0, 0, 123456, UTC)


def test_a_file_template_gives_a_place_and_no_host():
    more = {"type": "file", "host": None, "matched-line": [3], "extracted-results": ["opensesame"]}
    report = report_of(nuclei(match("key", "conf/app.ini", more, tags=["file", "keys"])))
    (finding,) = report.findings
    assert (finding.kind, str(finding.location)) == (Kind.SECRET, "conf/app.ini:3")
    assert "opensesame" not in repr(report)


def test_a_line_that_is_cut_short_is_named():
    with pytest.raises(InputError, match=r"Nuclei report: .*line 2"):
        report_of(nuclei(match(), match())[:-30])
