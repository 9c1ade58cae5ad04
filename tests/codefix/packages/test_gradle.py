import pytest

from codefix.packages.catalog import manifests_owning
from codefix.packages.gradle.editing import laid_out_like, with_constraints, with_version
from codefix.packages.interface import PackageError
from codefix.packages.maven.tree import Dependency, release_of
from tests.codefix.packages.compiled import (
    changed_lines,
    folder_of,
    installs_for,
    through_the_gate,
)
from tests.codefix.packages.kit import Project, advisory

CORE, API = (f"org.apache.logging.log4j:log4j-{name}" for name in ("core", "api"))
JUNIT, HAMCREST = "junit:junit:4.13.2", "org.hamcrest:hamcrest-core"
BOTH = "compileClasspath,runtimeClasspath"
TESTS = """
    public class AppTest {
      @org.junit.Test public void logs() { org.apache.logging.log4j.LogManager.getLogger("a"); }
      @org.junit.Test public void asserts() { org.junit.Assert.assertEquals(1, 2); }
    }
    """


@pytest.fixture(scope="module")
def installs(tmp_path_factory):
    return installs_for("gradle", tmp_path_factory)


@pytest.mark.slow
def test_a_family_in_a_catalog_rises_with_its_lockfile_and_is_verified(installs):
    files = {
        "settings.gradle": "include 'app'",
        "gradle/libs.versions.toml": '[versions]\nlog = "2.14.1"\n[libraries]\n'
        f'core = {{ module = "{CORE}", version.ref = "log" }}\n',
        "app/build.gradle": "plugins { id 'java' }\nrepositories { mavenCentral() }\n"
        "dependencyLocking { lockAllConfigurations() }\n"
        f"dependencies {{ implementation libs.core; testImplementation '{JUNIT}' }}\n",
        "app/gradle.lockfile": f"{API}:2.14.1={BOTH}\n{CORE}:2.14.1={BOTH}\nempty=\n",
        "app/src/test/java/AppTest.java": TESTS,
    }
    finding = advisory("Maven", "app/gradle.lockfile", CORE, "2.14.1", "2.17.1")
    project = Project(installs, files)

    proposal = project.upgrade(finding)

    assert not proposal.declined
    assert [edit.after for edit in proposal.edits] == [
        files[path].replace("2.14.1", "2.17.1").encode()
        for path in ("app/gradle.lockfile", "gradle/libs.versions.toml")
    ]
    assert f"{API} 2.17.1" in proposal.summary
    verdict, outcomes = through_the_gate(files, installs, proposal, finding)
    assert outcomes == {"AppTest.logs": "passed", "AppTest.asserts": "failed"}
    assert verdict.verified, verdict.checks


@pytest.mark.slow
def test_a_transitive_artifact_gets_a_constraint_and_a_lockfile_follows_though_it_is_not_enforced(
    installs,
):
    script = f"plugins {{ id 'java' }}\ndependencies {{ testImplementation '{JUNIT}' }}\n"
    finding = advisory("Maven", "build.gradle", HAMCREST, "1.3", "2.1")

    lock = f"{JUNIT}=testRuntimeClasspath\n{HAMCREST}:1.3=testRuntimeClasspath\nempty=\n"
    project = Project(installs, {"build.gradle": script, "gradle.lockfile": lock})

    proposal = project.upgrade(finding)

    assert changed_lines(proposal, "gradle.lockfile") == [
        f"+{HAMCREST}:2.1=testRuntimeClasspath",
        "+org.hamcrest:hamcrest:2.1=testRuntimeClasspath",
        f"-{HAMCREST}:1.3=testRuntimeClasspath",
    ]
    assert f'+add("testImplementation", "{HAMCREST}:2.1")' in changed_lines(
        proposal, "build.gradle"
    )


@pytest.mark.slow
def test_an_install_that_lacks_what_the_tests_need_fails(installs):
    script = f"plugins {{ id 'java' }}\ndependencies {{ testImplementation '{JUNIT}' }}\n"

    with pytest.raises(PackageError, match=JUNIT):  # as the script names no repository
        Project(installs, {"build.gradle": script}).run("true")


def raised(texts, version="1.1.0"):
    return with_version(texts, Dependency(("", "g:a"), "1.0.0"), version, release_of(version))


@pytest.mark.parametrize(
    "texts",
    [
        {"build.gradle": "api 'g:a:NEW'\r\napi 'g:b:NEW:linux'\napi 'h:a:1.0.0'\n// 'g:a:1.0.0'"},
        {"build.gradle": "api group: 'g', name: 'a', version: 'NEW'\nversion = '1.0.0'"},
        {"build.gradle": "ext.v = 'NEW'\next.other = '1.0.0'\napi \"g:a:$v\""},
        {"build.gradle": "ext.versions = [a: 'NEW', b: '1.0.0']\napi \"g:a:${versions.a}\""},
        {"build.gradle": "api group: 'g', name: 'a', version: v", "gradle.properties": "v=NEW\n"},
        {"build.gradle": "plugins { id 'g' version 'NEW' }"},
        {"build.gradle.kts": 'val v: String = "NEW"\napi(platform("g:bom:${v}"))'},
        {"build.gradle.kts": 'extra["v"] = "NEW"\napi("g:a:${property("v")}")'},
        {"build.gradle.kts": 'api(group = "g", name = "a", version = "NEW")'},
        {"a.toml": 'a = "g:a:NEW"\nb = {group = "g", name = "b", version = {strictly = "NEW"}}'},
        {"a.toml": 'a-v = "NEW"\nb-a-v = "1.0.0"\na = { module = "g:a", version.ref = "a-v" }'},
    ],
)
def test_only_the_familys_version_changes(texts):
    before, after = ({p: t.replace("NEW", v) for p, t in texts.items()} for v in ("1.0.0", "1.1.0"))
    assert raised(before) == after


def test_a_patch_to_one_artifact_is_not_given_to_its_family():
    script = 'v = \'1.0.0\'\napi "g:a:$v"\napi "g:b:$v"'
    assert raised({"a.gradle": script}, "1.1.0.2") == {"a.gradle": script.replace("1.0.0", "1.1.0")}


def test_constraints_share_one_block_that_is_laid_out_like_its_script():
    script = start = "plugins {\r\n\tjava\r\n}\r\n"
    for artifact in ("g:a:1", "g:b:2"):
        script = with_constraints(script, [("api", artifact)], is_managed=False)
    assert script.removeprefix(start).split("\r\n")[2:] == [
        *("dependencies {", "\tconstraints {"),
        *('\t\tadd("api", "g:a:1")', '\t\tadd("api", "g:b:2")'),
        *("\t}", "}", ""),
    ]


def test_a_lockfile_keeps_its_heading_and_line_endings():
    assert laid_out_like(b"# old\r\ng:a:1=c\r\n", b"# new\ng:a:2=c\n") == b"# old\r\ng:a:2=c\r\n"


def test_a_catalog_belongs_to_the_whole_build_with_its_own_code_but_no_sources():
    own = ["a/build.gradle.kts", "buildSrc/src/main/A.kt", "gradle/libs.versions.toml"]
    others = ["a/src/test/resources/build.gradle", "b/src/main/java/B.java"]
    files = dict.fromkeys((f"jvm/{name}" for name in [*own, *others, "settings.gradle"]), "")
    found = manifests_owning(folder_of(files).tree, "jvm/gradle/libs.versions.toml", "Maven")
    assert found.files == tuple(f"jvm/{name}" for name in [*own, "settings.gradle"])
    assert "jvm/b/.keep" in found.stubs
