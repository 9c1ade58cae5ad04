"""What is read from and written to Node's files, without running a tool."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from codefix.packages.catalog import manifests_above, manifests_owning
from codefix.packages.interface import PackageError
from codefix.packages.javascript import TOOLS
from codefix.packages.javascript.addresses import Addresses
from codefix.packages.javascript.documents import put
from codefix.packages.javascript.pnpm import _with_old_entries
from codefix.packages.javascript.registry import Release
from codefix.source.folders import Folder
from cypherfix_core.lockfiles.javascript.ranges import Spec
from tests.codefix.packages.javascript.projects import NodeProject, manifest, npm_lock
from tests.trees import MemoryTree

NEEDY = manifest(dependencies={"ms": "1"})
LOCKS_PNPM = """
    packageManagerDependencies:
      pnpm:
        specifier: ^12
        version: 12.1.0
"""
OLD = {"version": "1.0.0"}


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("1.0.0", "2.3.4"),
        (">= 1.0.0", ">= 2.3.4"),
        ("npm:@a/b@~1.0.0-rc.1", "npm:@a/b@~2.3.4"),
        ("2.x", "^2.3.4"),
        ("2.3.x", "~2.3.4"),
        ("^1 || ^2", "^1 || ^2"),
        (">=1 <2", "^2.3.4"),
        ("latest", "latest"),
    ],
)
def test_range_keeps_its_style(old, new):
    assert Spec.of(old).raised_to("2.3.4") == new


KEYS = st.sampled_from(["a", "b", '}"', "é"])
OBJECTS = st.dictionaries(KEYS, st.dictionaries(KEYS, st.sampled_from(["1", "{,", [1, {}]])))


@given(OBJECTS, KEYS, KEYS, st.sampled_from([2, 4, "\t"]), st.sampled_from(["\n", "\r\n"]))
def test_json_is_edited_as_its_own_writer_would(document, outer, inner, indent, newline):
    def written(value):
        text = json.dumps({"name": "app"} | value, indent=indent)
        return "\ufeff" + text.replace("\n", newline)

    expected = document | {outer: document.get(outer, {}) | {inner: "new"}}
    assert put("package.json", written(document), (outer, inner), "new") == written(expected)


def test_yaml_keeps_its_comments_quotes_and_anchors():
    text = "# why\r\noverrides:\r\n    a: &v '1.0.0' # held\r\n"
    text = put("x.yaml", put("x.yaml", text, ("overrides", "a"), "2"), ("overrides", "@b/c"), "*")
    assert text == '# why\r\noverrides:\r\n    "@b/c": "*"\r\n    a: &v \'2\' # held\r\n'


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("", "overrides:\n  ms: 1.0.0\n"),
        ("# why\npackages: [x]", "# why\npackages: [x]\noverrides:\n  ms: 1.0.0\n"),
        ("overrides: {} # none\nb: c\n", "overrides: # none\n  ms: 1.0.0\nb: c\n"),
        ("overrides:\nb: c\n", "overrides:\n  ms: 1.0.0\nb: c\n"),
    ],
)
def test_yaml_gets_the_mapping_that_it_lacks(text, expected):
    assert put("x.yaml", text, ("overrides", "ms"), "1.0.0") == expected


def test_new_address_is_like_that_of_its_nearest_kin():
    addresses = Addresses('"https://a.example/x/-/x-1.tgz" "https://b.example/n/@s/y/-/y-1.tgz"')
    for name, registry in {"z": "a.example", "@s/z": "b.example/n", "@t/z": "a.example"}.items():
        address = addresses.like(f"http://mirror.example/all/{name}/-/z-2.tgz#00")
        assert address == f"https://{registry}/{name}/-/z-2.tgz#00"
    assert Addresses("").like("http://mirror.example/z/-/z-2.tgz") is None


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ({}, False),
        ({"type": "module"}, True),
        ({"type": "module", "exports": {".": {"import": "./a.js", "require": "./b.js"}}}, False),
        ({"type": "module", "main": "a.cjs"}, False),
        ({"exports": {"types": "./a.d.ts", "import": "./a.js"}}, True),
    ],
)
def test_release_is_esm_only_if_nothing_in_it_can_be_required(fields, expected):
    assert Release(**fields).is_esm_only is expected


def test_member_gets_the_manifests_of_its_workspace():
    files = dict.fromkeys(["w/p/a/package.json", "w/p/no/package.json", "z/package.json"], NEEDY)
    root = manifest(workspaces=["./p/*", "!p/no"], dependencies={"z": "file:../z"})
    tree = MemoryTree(files | {"w/package.json": root, "w/yarn.lock": "", "w/index.js": ""})
    (member,), (other,) = manifests_above(tree, "w/p/a"), manifests_above(tree, "w/p/no")
    assert member == manifests_owning(tree, "w/yarn.lock")
    assert set(member.files) == set(tree.paths) - {"w/p/no/package.json", "w/index.js"}
    assert (member.tool, other.tool, other.root) == ("yarn", "npm", "w/p/no")


def test_package_without_dependencies_needs_no_install():
    assert not any(tool.find(Folder(MemoryTree({"package.json": "{}"}), ".")) for tool in TOOLS)


@pytest.mark.parametrize(
    ("name", "text", "named", "release"),
    [
        ("pnpm-lock.yaml", "lockfileVersion: '6.0'", None, "pnpm@8.15.9"),
        ("pnpm-lock.yaml", "lockfileVersion: '9.0'", "pnpm@10.1.0+sha512.00", "pnpm@10.1.0"),
        ("pnpm-lock.yaml", LOCKS_PNPM, None, "pnpm@12.1.0"),
        ("yarn.lock", "# yarn lockfile v1", "yarn@1.0.0; false", "yarn@1.22.22"),
        ("yarn.lock", "__metadata:\n  version: 6", None, "@yarnpkg/cli-dist@3.8.7"),
    ],
)
def test_tool_is_fetched_at_the_release_that_the_project_calls_for(name, text, named, release):
    tree = MemoryTree({"package.json": manifest(packageManager=named), name: text})
    assert manifests_owning(tree, name).fetch.endswith(f" {release}")


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("pnpm-lock.yaml", "lockfileVersion: 5.4\npackages:\n  /@a/b/1.0.0_c@2.0.0: {}\n"),
        ("pnpm-lock.yaml", "lockfileVersion: '6.0'\npackages:\n  /@a/b@1.0.0(c@2.0.0): {}\n"),
        ("yarn.lock", '"c@npm:@a/b@^1":\r\n  version "1.0.0"\r\n'),
        ("yarn.lock", '__metadata:\n  version: 8\n\n? "@a/b@npm:^1"\n:\n  version: 1.0.0\n'),
        ("package-lock.json", '{"dependencies": {"c": {"version": "npm:@a/b@1.0.0"}}}'),
    ],
)
def test_copies_are_read_from_the_lockfile_whatever_their_alias(tmp_path, name, text):
    project = NodeProject(tmp_path, name, {"package.json": "{}", name: text.encode()})
    assert (project.versions("@a/b"), project.versions("c")) == (["1.0.0"], [])


@pytest.mark.parametrize("name", ["package-lock.json", "pnpm-lock.yaml", "yarn.lock"])
@pytest.mark.parametrize("text", ["", "<<<<<<< HEAD\n", "[" * 5000], ids=["empty", "torn", "deep"])
def test_broken_lockfile_is_not_taken_for_one_without_the_package(tmp_path, name, text):
    with pytest.raises(PackageError, match=name):
        NodeProject(tmp_path, name, {"package.json": NEEDY, name: text}).versions("ms")


@pytest.mark.parametrize(
    ("spec", "entry", "reason"),
    [("1", {"inBundle": True}, "is bundled"), ("owner/ms", {}, "does not come from a registry")],
)
def test_copy_that_no_version_can_replace_is_left_to_a_person(tmp_path, spec, entry, reason):
    lock = npm_lock(a={"version": "1.0.0", "dependencies": {"ms": spec}}, ms=entry | OLD)
    files = {"package.json": "{}", "package-lock.json": lock}
    assert reason in NodeProject(tmp_path, "package-lock.json", files).refusal("ms", "1.0.0", "2")


def test_pnpm_entries_that_did_not_move_get_no_news_from_the_registry():
    def entry(name, more=""):
        return f"  {name}:\n    resolution: {{integrity: sha512-00}}\n    os: [linux]\n{more}\n"

    news = "    libc: [musl]\n    deprecated: use c\n"
    old = entry("a@1.0.0") + entry("b@1.0.0")
    new = entry("a@1.0.0", news) + entry("b@1.0.1", news)

    assert _with_old_entries(old, new) == entry("a@1.0.0") + entry("b@1.0.1", news)
