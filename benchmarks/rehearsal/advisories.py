"""A few published advisories, which stand in for the scanners' databases."""

from typing import NamedTuple

from packaging.version import Version


class Advisory(NamedTuple):
    ecosystem: str
    package: str
    fixed: str
    severity: str
    cve: str
    ghsa: str


class Match(NamedTuple):
    advisory: Advisory
    version: str


YAML, SCHEMA, JWT = "gopkg.in/yaml.v2", "github.com/gorilla/schema", "github.com/golang-jwt/jwt/v4"
ADVISORIES = [
    Advisory("PyPI", "idna", "3.7", "medium", "CVE-2024-3651", "GHSA-jjg7-2v4v-x38h"),
    Advisory("PyPI", "jinja2", "3.1.3", "medium", "CVE-2024-22195", "GHSA-h5c8-rqwp-cp95"),
    Advisory("PyPI", "jinja2", "3.1.4", "medium", "CVE-2024-34064", "GHSA-h75v-3vvj-5mfj"),
    Advisory("PyPI", "pyjwt", "2.4.0", "high", "CVE-2022-29217", "GHSA-ffqj-6fqr-9h24"),
    Advisory("PyPI", "sqlparse", "0.4.4", "medium", "CVE-2023-30608", "GHSA-rrm6-wvj7-cwh2"),
    Advisory("PyPI", "sqlparse", "0.5.0", "high", "CVE-2024-4340", "GHSA-2m57-hf25-phgg"),
    Advisory("PyPI", "zipp", "3.19.1", "medium", "CVE-2024-5569", "GHSA-jfmj-5v4g-7637"),
    Advisory("npm", "ansi-regex", "5.0.1", "high", "CVE-2021-3807", "GHSA-93q8-gq69-wqmw"),
    Advisory("npm", "cookie", "0.7.0", "low", "CVE-2024-47764", "GHSA-pxg6-pf52-xh8x"),
    Advisory("npm", "ini", "1.3.6", "high", "CVE-2020-7788", "GHSA-qqgx-2p2h-9c37"),
    Advisory("npm", "minimist", "1.2.6", "critical", "CVE-2021-44906", "GHSA-xvch-5gv4-984h"),
    Advisory("npm", "semver", "5.7.2", "high", "CVE-2022-25883", "GHSA-c2qf-rxjj-qqgw"),
    Advisory("npm", "word-wrap", "1.2.4", "medium", "CVE-2023-26115", "GHSA-j8xg-fqg3-53r7"),
    Advisory("Go", JWT, "4.5.1", "low", "CVE-2024-51744", "GHSA-29wx-vh33-7x7r"),
    Advisory("Go", JWT, "4.5.2", "high", "CVE-2025-30204", "GHSA-mh63-6h87-95cp"),
    Advisory("Go", SCHEMA, "1.4.1", "high", "CVE-2024-37298", "GHSA-3669-72x9-r9p3"),
    Advisory("Go", YAML, "2.2.4", "high", "CVE-2022-3064", "GHSA-6q6q-88xp-6f2r"),
    Advisory("Go", YAML, "2.2.8", "medium", "CVE-2019-11254", "GHSA-wxc4-f4m6-wwqv"),
]
MAJOR = ("cookie",)  # npm takes each 0.x for a major release


def matches(ecosystem: str, copies: list[tuple[str, str]]) -> list[Match]:
    return [
        Match(one, version)
        for name, version in copies
        for one in ADVISORIES
        if (one.ecosystem, one.package) == (ecosystem, name)
        and Version(version) < Version(one.fixed)
    ]
