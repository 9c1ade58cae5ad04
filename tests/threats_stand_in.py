"""A loopback CISA, FIRST and OSV, and small files in their shapes."""

import gzip
import json
import threading
from contextlib import contextmanager, suppress
from datetime import timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from cypherfix_core.records.threats import today

CVE, GHSA, PYSEC = "CVE-2020-14343", "GHSA-8q59-q68h-6hv4", "PYSEC-2021-142"
VECTOR = "CVSS:3.1/AV:N/AC:L/PR:N/UI:N/S:U/C:H/I:H/A:H"  # 9.8
TRICKLE = object()  # an answer that never ends


def days_ago(days):
    return today() - timedelta(days)


def kev(*cves, age=0):
    entries = [{"cveID": cve, "vendorProject": "Acme", "dateAdded": "2022-01-10"} for cve in cves]
    dates = {
        "catalogVersion": f"{days_ago(age):%Y.%m.%d}",
        "dateReleased": f"{days_ago(age)}T17:04:19.9796Z",
    }
    return json.dumps(dates | {"count": len(cves), "vulnerabilities": entries}).encode()


def epss(scores, age=0):
    above = f"#model_version:v2025.03.14,score_date:{days_ago(age)}T12:55:00Z\n"
    rows = "".join(f"{cve},{score},0.5\n" for cve, score in scores.items())
    return f"{above}cve,epss,percentile\n{rows}".encode()


def affected(*fixed, name="PyYAML", ecosystem="PyPI", kind="ECOSYSTEM"):
    events = [event for fix in fixed for event in ({"introduced": "0"}, {"fixed": fix})]
    package = {"ecosystem": ecosystem, "name": name}
    return {"package": package, "ranges": [{"type": kind, "events": events}]}


def record(name, *aliases, **fields):
    modified = f"{today()}T00:00:00.123456789Z"
    return {"id": name, "modified": modified, "aliases": list(aliases)} | fields


def reviewed(**fields):
    """GitHub's record, which has everything."""
    full = {
        "severity": [{"type": "CVSS_V3", "score": VECTOR}],
        "database_specific": {"severity": "CRITICAL"},
        "affected": [affected("5.4")],
    }
    return record(GHSA, CVE) | full | fields


class Publishers(ThreadingHTTPServer):
    request_queue_size = 64

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        url = f"http://127.0.0.1:{self.server_port}"
        self.urls = {"kev": f"{url}/kev.json", "epss": f"{url}/current.csv.gz", "osv": url}
        self.kev, self.epss, self.records = kev(CVE), epss({CVE: 0.25}), []
        self.faults = {}  # by path, a list of (status, body) to give first
        self.requests = []

    def answer(self, path):
        if self.faults.get(path):
            return self.faults[path].pop(0)
        if path == "/kev.json":
            return 200, self.kev
        if path == "/current.csv.gz":
            return 302, b""
        if path == "/dated.csv.gz":
            return 200, gzip.compress(self.epss)
        if not path.startswith("/v1/vulns/"):
            return 404, b'{"message": "The current request is not defined", "code": 404}'
        name = path.removeprefix("/v1/vulns/")
        if found := [one for one in self.records if one["id"] == name]:
            return 200, json.dumps(found[0]).encode()
        aliases = " ".join(one["id"] for one in self.records if name in one["aliases"])
        hint = aliases and f", but the following aliases were: {aliases}"
        return 404, json.dumps({"code": 5, "message": f"Vulnerability not found{hint}"}).encode()


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_GET(self):
        self.server.requests.append(self.path)
        status, body = self.server.answer(self.path)
        self.send_response(status)
        self.send_header("Location", "dated.csv.gz")  # read only with a redirect's status
        self.send_header("Retry-After", "0")
        with suppress(ConnectionError):
            self.end_headers()
            while body is TRICKLE:
                self.wfile.write(b" ")
                threading.Event().wait(0.01)
            self.wfile.write(body)


@contextmanager
def serving():
    with Publishers() as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
