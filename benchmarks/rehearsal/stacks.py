"""How a project of each kind is written, locked, resolved and tested, by its own tools."""

import json
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

from benchmarks.rehearsal.advisories import JWT, SCHEMA, YAML

UV = Path(sys.executable).with_name("uv")
Copies = list[tuple[str, str]]


class Use(NamedTuple):
    version: str
    imported: str
    truth: str  # an expression that holds if the package works


USES = {
    "idna": Use("3.6", "idna", "idna.encode('b\\xfccher.example').startswith(b'xn--')"),
    "jinja2": Use("3.1.2", "jinja2", "jinja2.Template('{{ 1 + 1 }}').render() == '2'"),
    "pyjwt": Use("2.3.0", "jwt", "jwt.encode({}, 'k' * 32).count('.') == 2"),
    "pyyaml": Use("6.0.2", "yaml", "yaml.safe_load('a: 1') == {'a': 1}"),
    "sqlparse": Use("0.4.3", "sqlparse", "len(sqlparse.split('select 1; select 2')) == 2"),
    "zipp": Use("3.17.0", "zipp", "hasattr(zipp.Path, 'iterdir')"),
    "ansi-regex": Use("5.0.0", "ansi-regex", r"it().test('\x1b[4m')"),
    "cookie": Use("0.4.0", "cookie", "it.parse('a=1').a === '1'"),
    "minimist": Use("1.2.0", "minimist", "it(['--a', '1']).a === 1"),
    "rc": Use("1.2.8", "rc", "it('app', {a: 1}).a === 1"),  # brings in ini and minimist
    "semver": Use("5.7.1", "semver", "it.gt('2.0.0', '1.0.0')"),
    "word-wrap": Use("1.2.3", "word-wrap", "it('a').trim() === 'a'"),
    JWT: Use("v4.5.0", "jwt", 'jwt.GetSigningMethod("HS256") != nil'),
    SCHEMA: Use("v1.2.0", "schema", "schema.NewDecoder().Decode(&struct{}{}, nil) == nil"),
    YAML: Use("v2.2.3", "yaml", 'yaml.Unmarshal([]byte("a: 1"), &map[string]int{}) == nil'),
}


def run(folder: Path, *command: object) -> str:
    done = subprocess.run(list(map(str, command)), cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, f"{command} in {folder}:\n{done.stdout}{done.stderr}"
    return done.stdout


class Requirements:
    """A requirements.txt that is written by hand."""

    ecosystem, lockfile, kind = "PyPI", "requirements.txt", "pip"

    def write(self, folder: Path, packages: list[str]) -> None:
        uses = [USES[name] for name in packages]
        lines = ["import unittest", "", *(f"import {use.imported}" for use in uses)]
        lines += ["", "", "class Packages(unittest.TestCase):"]
        for use in uses:
            lines += [
                f"    def test_{use.imported}(self):",
                f"        self.assertTrue({use.truth})",
            ]
        (folder / "test_packages.py").write_text("\n".join(lines) + "\n")
        self.lock(folder, [f"{name}=={USES[name].version}" for name in packages])

    def lock(self, folder: Path, pins: list[str]) -> None:
        (folder / "requirements.txt").write_text("\n".join(pins) + "\n")

    def resolved(self, folder: Path) -> Copies:
        pins = self.pins(folder, "--no-header", "--no-annotate").splitlines()
        return [(name, version) for name, version in (pin.split("==") for pin in pins)]

    def pins(self, folder: Path, *options: str) -> str:
        return run(folder, UV, "pip", "compile", "-p", sys.executable, self.lockfile, *options)

    def test(self, folder: Path) -> None:
        run(folder, UV, "venv", "-p", sys.executable)
        (folder / "pins.txt").write_text(self.pins(folder))
        run(folder, UV, "pip", "install", "-p", ".venv", "-r", "pins.txt")
        run(folder, ".venv/bin/python", "-m", "unittest")


class Compiled(Requirements):
    """A requirements.txt with hashes, compiled from a requirements.in."""

    def lock(self, folder: Path, pins: list[str]) -> None:
        (folder / "requirements.in").write_text("\n".join(pins) + "\n")
        options = "--generate-hashes", "-o", self.lockfile
        run(folder, UV, "pip", "compile", "requirements.in", *options)


class UvLock(Requirements):
    lockfile, kind = "uv.lock", "uv"

    def lock(self, folder: Path, pins: list[str]) -> None:
        project = '[project]\nname = "app"\nversion = "1.0"\nrequires-python = ">=3.11"\n'
        for listed in (pins, [pin.replace("==", ">=") for pin in pins]):  # the first lock stays
            (folder / "pyproject.toml").write_text(
                f"{project}dependencies = {json.dumps(listed)}\n"
            )
            run(folder, UV, "lock", "-p", sys.executable)

    def pins(self, folder: Path, *options: str) -> str:
        return run(folder, UV, "export", "-p", sys.executable, "--locked", "--no-hashes", *options)


class Npm:
    ecosystem, lockfile, kind = "npm", "package-lock.json", "npm"

    def write(self, folder: Path, packages: list[str]) -> None:
        lines = ['const test = require("node:test"), assert = require("node:assert");']
        for name in packages:
            body = f'const it = require("{name}"); assert({USES[name].truth});'
            lines.append(f'test("{name}", () => {{ {body} }});')
        (folder / "test.js").write_text("\n".join(lines) + "\n")
        for operator in ("", "^"):  # the first lock stays
            ranges = {name: operator + USES[name].version for name in packages}
            manifest = {"name": "app", "scripts": {"test": "node --test"}, "dependencies": ranges}
            (folder / "package.json").write_text(json.dumps(manifest, indent=2) + "\n")
            self.npm(folder, "install", "--package-lock-only", "--before=2020-01-01")

    def npm(self, folder: Path, *arguments: str) -> None:
        run(folder, "npm", *arguments, "--no-audit", "--ignore-scripts", "--no-update-notifier")

    def resolved(self, folder: Path) -> Copies:
        entries = json.loads((folder / self.lockfile).read_text())["packages"].items()
        return [(key.rpartition("node_modules/")[2], it["version"]) for key, it in entries if key]

    def test(self, folder: Path) -> None:
        self.npm(folder, "ci")
        run(folder, "node", "--test")


class GoModule:
    ecosystem, lockfile, kind = "Go", "go.mod", "gomod"

    def write(self, folder: Path, packages: list[str]) -> None:
        for name in packages:
            _, short, truth = USES[name]
            (folder / f"{short}.go").write_text(
                f'package app\n\nimport "{name}"\n\nfunc {short}Works() bool {{ return {truth} }}\n'
            )
            (folder / f"{short}_test.go").write_text(
                f'package app\n\nimport "testing"\n\nfunc Test{short.title()}(t *testing.T) {{\n'
                f"\tif !{short}Works() {{\n\t\tt.Fail()\n\t}}\n}}\n"
            )
        needs = "".join(f"\t{name} {USES[name].version}\n" for name in packages)
        (folder / "go.mod").write_text(f"module app\n\ngo 1.20\n\nrequire (\n{needs})\n")
        run(folder, "go", "mod", "tidy")

    def resolved(self, folder: Path) -> Copies:
        form = "{{with .Module}}{{if .Version}}{{.Path}} {{.Version}}{{end}}{{end}}"
        lines = run(folder, "go", "list", "-deps", "-f", form).splitlines()
        return sorted({(name, version) for name, version in map(str.split, lines)})

    def test(self, folder: Path) -> None:
        run(folder, "go", "test", "./...")


Stack = Requirements | Npm | GoModule
