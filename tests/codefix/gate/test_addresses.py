"""A model's change downloads from no host that the repository does not use. Nothing connects."""

import json

import pytest

from codefix.gate.scope.check import check_scope
from cypherfix_core.records.changes import Origin
from tests.codefix.gate.bench import Bench, claim

USED, NEW = "https://used.example", "https://new.example"
FILES = {
    "app.py": "a = eval(x)\n",
    "requirements.txt": f"--index-url {USED}/simple\nsix\n",
    "package.json": json.dumps({"homepage": NEW}),
    "notes.cfg": f"--extra-index-url {NEW}/simple\n",
}
DOWNLOADS = [
    ("requirements.txt", "--extra-index-url URL/simple\nsix\n"),
    ("requirements.txt", "six @ URL/six.whl\n"),
    ("package.json", '{"dependencies": {"ms": "URL/ms.tgz"}}'),
    ("package.json", '{"overrides": {"a": {"ms": "git+URL/ms.git"}}}'),
    ("package-lock.json", '{"packages": {"node_modules/ms": {"resolved": "URL/ms.tgz"}}}'),
    ("yarn.lock", 'ms@2:\n  resolved "URL/ms.tgz"\n'),
    ("web/.npmrc", "@shop:registry=URL/\n"),
    (".yarnrc.yml", "npmRegistryServer: URL\n"),
    ("pyproject.toml", '[[tool.uv.index]]\nurl = "URL/simple"\n'),
    ("pyproject.toml", '[[tool.poetry.source]]\nname = "a"\nurl = "URL/simple"\n'),
    ("Cargo.toml", '[dependencies]\nfnv = { git = "URL/fnv" }\n'),
    (".cargo/config.toml", '[source.a]\nregistry = "sparse+URL/"\n'),
    ("pom.xml", "<project><repositories><a><url>URL/m2</url></a></repositories></project>"),
    ("Gemfile", 'source "URL"\n'),
]


def scope(path, text, origin=Origin.AGENT):
    bench = Bench(FILES)
    found = check_scope(bench.candidate({path: text}, [claim("app.py")], origin), bench.tree, ())
    return f"{found.result}: {found.detail}"


@pytest.mark.parametrize(("path", "text"), DOWNLOADS)
def test_new_host_fails_and_one_that_any_manifest_uses_passes(path, text):
    assert f"failed: {path} would download from new.example" in scope(
        path, text.replace("URL", NEW)
    )
    assert scope(path, text.replace("URL", USED)).startswith("passed")


@pytest.mark.parametrize(
    ("path", "text", "host"),
    [
        ("package.json", '{"dependencies": {"ms": "someone/ms"}}', "github.com"),
        ("package.json", r'{"dependencies": {"a": "https:\/\/n\u0065w.example"}}', "new.example"),
        ("package.json", '{"dependencies": {"ms": "git@new.example:ms.git"}}', "new.example"),
        ("requirements.txt", f"-i {USED}@new.example/simple\n", "new.example"),
        ("requirements.txt", f"-i {USED}:8443/simple\n", "used.example:8443"),
        ("requirements.txt", "-r notes.cfg\n", "new.example"),
        ("go.mod", "module a\nreplace b.example/c => new.example/c v1.0.0\n", "new.example"),
    ],
)
def test_host_is_found_however_it_is_spelled(path, text, host):
    assert f"would download from {host}," in scope(path, text)


@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("requirements.txt", f"six>=1.16  # see {NEW}/advisory\n"),
        ("package.json", json.dumps({"bugs": f"{NEW}/bugs", "dependencies": {"a": "npm:@b/c@1"}})),
        ("pyproject.toml", f'[project.urls]\nHome = "{NEW}"\n'),
        ("pom.xml", f'<project xmlns="{NEW}"><url>{NEW}</url></project>'),
        ("app.py", f'ALLOWED = "{NEW}"\n'),
        ("README.md", f"See {NEW}.\n"),
    ],
)
def test_address_that_nothing_is_downloaded_from_passes(path, text):
    assert scope(path, text).startswith("passed")


def test_upgrade_keeps_the_addresses_that_its_package_tool_wrote():
    assert scope("yarn.lock", f'a@2:\n  resolved "{NEW}/a"\n', Origin.UPGRADE).startswith("passed")
