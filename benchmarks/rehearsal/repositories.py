"""The twenty repositories: what each depends on, what is wrong in its code, and who scans it."""

from pathlib import Path
from typing import NamedTuple

from benchmarks.rehearsal.advisories import JWT, SCHEMA, YAML
from benchmarks.rehearsal.stacks import Compiled, GoModule, Npm, Requirements, Stack, UvLock
from tests.repositories import MAIN, commit, git

# A module with one weakness, and an expression that is true of it before and after the fix.
WEAK = {
    "feed": (
        "import yaml\n\n\ndef titles(text):\n    return yaml.load(text, Loader=yaml.Loader)\n"
        + MAIN.format("titles('[Dune]')"),
        "feed.titles('[a]') == ['a']",
    ),
    "filters": (
        "def parse(text):\n    return eval(text)\n" + MAIN.format("parse('[3]')"),
        "filters.parse('[1, 2]') == [1, 2]",
    ),
    "invites": (
        "import random\n\n\ndef code():\n    return random.randrange(10**6)\n",
        "invites.code() < 10**6",
    ),
    "lookup": (
        "import sqlite3\n\n\ndef known(name):\n    db = sqlite3.connect(':memory:')\n"
        "    db.executescript(\"CREATE TABLE shelf (name); INSERT INTO shelf VALUES ('a')\")\n"
        "    return db.execute(f\"SELECT name FROM shelf WHERE name = '{name}'\").fetchall()\n",
        "lookup.known('a') == [('a',)]",
    ),
    "pages": (
        "import jinja2\n\n\ndef heading(text):\n    pages = jinja2.Environment(autoescape=False)\n"
        "    return pages.from_string('<h1>{{ text }}</h1>').render(text=text)\n"
        + MAIN.format("heading('News')"),
        "pages.heading('a') == '<h1>a</h1>'",
    ),
    "spool": (
        "import tempfile\n\n\ndef save(text):\n    path = tempfile.mktemp()\n"
        "    with open(path, 'w') as file:\n        return file.write(text)\n",
        "spool.save('abc') == 3",
    ),
    "upstream": (
        "import ssl\nfrom http.client import HTTPSConnection\n\n\n"
        "def context():\n    return ssl._create_unverified_context()\n"
        + MAIN.format("HTTPSConnection('api.example.com', context=context())"),
        "upstream.context().protocol",
    ),
}
# The rewrites that may break a caller. Only an attack verifies them, and no model writes one here.
NEEDS_ATTACK = {"feed.py", "filters.py", "pages.py"}
TEST = """import unittest

import {name}


class Behaviour(unittest.TestCase):
    def test_{name}(self):
        self.assertTrue({truth})
"""


class Repository(NamedTuple):
    name: str
    stack: Stack
    packages: str
    scanners: str
    weak: str = ""

    def write(self, folder: Path) -> None:
        folder.mkdir(parents=True)
        git(folder, "init", "--quiet", "--initial-branch=main")
        self.stack.write(folder, self.packages.split())
        files = {".gitignore": "node_modules\n.venv\n__pycache__\n"}
        for name in self.weak.split():
            files[f"{name}.py"], truth = WEAK[name]
            files[f"test_{name}.py"] = TEST.format(name=name, truth=truth)
        commit(folder, files)


# The languages alternate, so that a short run has all three.
REPOSITORIES = [
    Repository("shop", Requirements(), "idna jinja2", "bandit pip_audit trivy", "lookup pages"),
    Repository("shop-web", Npm(), "cookie rc", "dependabot"),
    Repository("gateway", GoModule(), f"{JWT} {YAML}", "osv_scanner grype"),
    Repository("billing", Compiled(), "pyjwt sqlparse", "bandit dependabot", "filters"),
    Repository("console", Npm(), "minimist semver", "npm_audit trivy"),
    Repository("scheduler", GoModule(), YAML, "dependabot"),
    Repository("catalogue", UvLock(), "idna zipp", "bandit osv_scanner", "invites"),
    Repository("docs-site", Npm(), "word-wrap", "npm_audit"),
    Repository("forms", GoModule(), SCHEMA, "trivy"),
    Repository("feeds", Requirements(), "idna pyyaml", "bandit grype", "feed upstream"),
    Repository("logs-viewer", Npm(), "ansi-regex word-wrap", "osv_scanner"),
    Repository("accounts", Requirements(), "pyjwt", "bandit dependabot trivy", "invites"),
    Repository("launcher", Npm(), "rc", "npm_audit grype"),
    Repository("exports", Requirements(), "zipp", "bandit pip_audit", "spool"),
    Repository("release-bot", Npm(), "semver", "trivy"),
    Repository("mailer", Compiled(), "jinja2", "bandit osv_scanner", "pages"),
    Repository("sessions", Npm(), "cookie", "grype"),
    Repository("search", Requirements(), "sqlparse", "bandit pip_audit", "filters lookup"),
    Repository("importer", UvLock(), "pyyaml sqlparse", "bandit trivy", "feed"),
    Repository("webhooks", Requirements(), "idna", "bandit pip_audit", "upstream"),
]
