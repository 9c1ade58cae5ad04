import json

import pytest

from cypherfix_core.reports.tying.pins import Fit, Pins
from cypherfix_core.reports.tying.sources import Sources
from cypherfix_core.reports.vocabulary.ecosystems import package_of
from tests.core.reports.package_samples import npm_audit, npm_package
from tests.core.reports.samples import audited, pip_audit, read, target
from tests.trees import MemoryTree

TOML = '# made by a tool\r\n[[package]]\r\nname = "{}"\r\nversion = "1.2.3"\r\n'
PNPM = "lockfileVersion: 9\npackages:\n  {}:\n    dev: false\n"
SCOPED = ("npm", "@acme/ui")


@pytest.mark.parametrize(
    ("path", "text", "package", "line"),
    [
        ("uv.lock", TOML.format("Jinja2"), ("pip", "jinja2"), 3),
        ("api/poetry.lock", TOML.format("a_b"), ("pip", "A.b"), 3),
        ("Cargo.lock", TOML.format("time"), ("cargo", "time"), 3),
        (
            "Pipfile.lock",
            '{"default": {\n"six": {\n"hashes": [\n"x"\n],\n"version": "==1.2.3"\n}}}',
            ("pip", "six"),
            2,
        ),
        (
            "package-lock.json",
            '{"packages": {\n"node_modules/a/node_modules/@acme/ui": {\n"version": "1.2.3"}}}',
            SCOPED,
            2,
        ),
        ("package-lock.json", '{"dependencies":{"@acme/ui":{"version":"1.2.3"}}}', SCOPED, 1),
        (
            "npm-shrinkwrap.json",
            '{"packages": {\n"node_modules/alias": {\n"name": "@acme/ui",\n"version": "1.2.3"}}}',
            SCOPED,
            2,
        ),
        ("yarn.lock", '#\n"@acme/ui@^1.0.0", "@acme/ui@^1.2":\n  version "1.2.3"\n', SCOPED, 2),
        ("yarn.lock", '#\n"@acme/ui@npm:^1.0.0":\n  version: 1.2.3\n', SCOPED, 2),
        ("pnpm-lock.yaml", PNPM.format("/@acme/ui/1.2.3_react@18.0.0"), SCOPED, 3),
        ("pnpm-lock.yaml", PNPM.format("'@acme/ui@1.2.3(react@18.0.0)'"), SCOPED, 3),
        ("yarn.lock", '#\n"alias@npm:@acme/ui@^1.0.0":\n  version "1.2.3"\n', SCOPED, 2),
        (
            "package-lock.json",
            '{"dependencies": {"a": {"version": "2.0.0"},\n"b": {"dependencies": {\n'
            '"a": {"dev": true, "version": "1.2.3"}}}}}',
            ("npm", "a"),
            3,
        ),
        ("go.mod", "require x v1.0.0\nexclude x v1.2.3\nreplace x => x v1.2.3", ("Go", "x"), 3),
        ("package.json", '{"dependencies": {\n"@acme/ui": "1.2.3"}}', SCOPED, 2),
        ("go.mod", "require (\n\tgo.example/x v1.2.3 // indirect\n)", ("Go", "go.example/x"), 2),
        (
            "pom.xml",
            "<project><!-- éééééééééééééééééééééééééééééé --><version>1.2.3</version>\n"
            "<artifactId>b</artifactId>\n<groupId>org.a</groupId></project>",
            ("jar", "org.a:b"),
            2,
        ),
        ("gradle.lockfile", "#\norg.a:b:1.2.3=runtimeClasspath\n", ("gradle", "org.a:b"), 2),
        ("a/requirements.txt", "#\nsix==1.2.3\\\n", ("pip", "six"), 2),
        ("Gemfile.lock", "  specs:\n    rack (1.2.3)\n", ("gem", "rack"), 2),
        ("composer.lock", '{\n"name": "a/b",\n"version": "v1.2.3"}', ("composer", "a/b"), 2),
    ],
)
def test_package_is_found_at_its_line_of_a_lockfile(path, text, package, line):
    pins = Pins(Sources(MemoryTree({path: text, "requirements.txt": "jinja2>=1\n"})))
    (pin,) = pins.find(package_of(*package, "1.2.3"))
    assert (pin.path, pin.line, pin.fit) == (path, line, Fit.PINNED)


def test_package_json_counts_only_where_no_lockfile_covers_it():
    manifest = '{"dependencies": {"qs": "^6.0.0"}}'
    files = {"a/package.json": manifest, "b/web/package.json": manifest, "b/yarn.lock": ""}
    pins = Pins(Sources(MemoryTree(files))).find(package_of("npm", "qs", "6.5.0"))
    assert [(pin.path, pin.fit) for pin in pins] == [("a/package.json", Fit.ALLOWED)]


def test_damaged_lockfile_is_named_and_hides_no_other(tmp_path):
    package = audited()
    pinned = f"{package['name']}=={package['version']}\n"
    shop = target({"uv.lock": "<<<<<<< HEAD\n", "requirements.txt": pinned})

    report = read(tmp_path, pip_audit(package), shop)

    assert [finding.location.path for finding in report.findings] == ["requirements.txt"]
    assert report.notes == (
        "1 lockfile could not be parsed, and so gave no versions: acme/shop/uv.lock",
    )


# In each, qs 1.0.0 is for development alone, 2.0.0 is shipped too, and 3.0.0 is optional.
NPM_1 = {
    "dependencies": {
        "qs": {"version": "1.0.0", "dev": True},
        "lint": {"dev": True, "dependencies": {"qs": {"version": "2.0.0", "dev": True}}},
        "web": {"dependencies": {"qs": {"version": "2.0.0"}}},
        "zip": {"optional": True, "dependencies": {"qs": {"version": "3.0.0", "optional": True}}},
    }
}
NPM_3 = {
    "packages": {
        "node_modules/qs": {"version": "1.0.0", "dev": True, "optional": True},
        "node_modules/lint/node_modules/qs": {"version": "2.0.0", "dev": True},
        "node_modules/web/node_modules/qs": {"version": "2.0.0"},
        "node_modules/zip/node_modules/qs": {"version": "3.0.0", "devOptional": True},
    }
}
PNPM_5 = """lockfileVersion: 5.4
dependencies: {web: 1.0.0_qs@2.0.0}
optionalDependencies: {qs: 3.0.0}
devDependencies: {lint: 1.0.0}
packages:
  /lint/1.0.0: {dependencies: {qs: 1.0.0, web: 1.0.0_qs@2.0.0}}
  /qs/1.0.0: {dependencies: {lint: 1.0.0}}
  /qs/2.0.0: {}
  /qs/3.0.0: {}
  /web/1.0.0_qs@2.0.0: {dependencies: {qs: 2.0.0}}
"""
PNPM_9 = """lockfileVersion: '9.0'
importers:
  .:
    devDependencies: {lint: {version: 1.0.0}, qs: {version: 2.0.0}}
  apps/shop:
    dependencies: {web: {version: 1.0.0(qs@2.0.0)}, own: {version: 'link:../own'}}
packages: {lint@1.0.0: {}, qs@1.0.0: {}, qs@2.0.0: {}, qs@3.0.0: {}, web@1.0.0: {}}
snapshots:
  lint@1.0.0: {dependencies: {qs: 1.0.0, other: qs@3.0.0}}
  web@1.0.0(qs@2.0.0): {dependencies: {qs: 2.0.0}, optionalDependencies: {other: qs@3.0.0}}
"""


@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("package-lock.json", json.dumps(NPM_1)),
        ("package-lock.json", json.dumps(NPM_3)),
        ("pnpm-lock.yaml", PNPM_5),
        ("pnpm-lock.yaml", PNPM_9),
    ],
    ids=["npm 1", "npm 3", "pnpm 5", "pnpm 9"],
)
def test_version_is_for_development_only_if_no_copy_of_it_is_shipped(tmp_path, path, text):
    report = read(tmp_path, npm_audit(npm_package()), target({path: text}, named=True))

    found = {one.package.version: one.is_development for one in report.findings}
    assert found == {"1.0.0": True, "2.0.0": False, "3.0.0": False}
