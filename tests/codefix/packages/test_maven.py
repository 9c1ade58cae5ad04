from types import SimpleNamespace

import pytest

from codefix.packages.catalog import TOOLS
from codefix.packages.goal import UpgradeGoal
from codefix.packages.interface import PackageError
from codefix.packages.maven import resolver
from codefix.packages.maven.bytecode import check_java
from codefix.packages.maven.command import DEPENDENCY_PLUGIN
from codefix.packages.maven.drafts import Draft
from codefix.packages.maven.editing import Execution, with_disabled, with_managed, with_version
from codefix.packages.maven.resolver import read_trees
from codefix.packages.maven.tree import Dependency, lagging, target_of
from cypherfix_core.lockfiles.pom import parse
from tests.codefix.gate.bench import Bench, as_bytes
from tests.codefix.packages.compiled import (
    changed_lines,
    folder_of,
    installs_for,
    outcomes_of,
    refusal,
    through_the_gate,
)
from tests.codefix.packages.kit import Project, advisory

MAVEN = TOOLS["maven"]
TEXT, LANG = "org.apache.commons:commons-text", "org.apache.commons:commons-lang3"
SLF4J = "org.slf4j:slf4j-api"

TESTS = """
    import org.junit.*;
    public class AppTest {
      @Test public void passes() { Assert.assertEquals("A", Core.shout("a")); }
      @Test public void asserts() { Assert.assertEquals(1, 2); }
      @Test public void crashes() { throw new IllegalStateException(); }
      @Test @Ignore public void later() {}
    }
    """
CORE = """
    public class Core {
      static String shout(String s) { return org.apache.commons.lang3.StringUtils.capitalize(s); }
    }
    """


@pytest.fixture(scope="module")
def installs(tmp_path_factory):
    return installs_for("mvn", tmp_path_factory)


def named(name, version="", more=""):
    group, artifact = name.split(":")
    version = version and f"<version>{version}</version>"
    return f"<groupId>{group}</groupId><artifactId>{artifact}</artifactId>{version}{more}"


def needs(*dependencies):
    entries = "".join(f"<dependency>{one}</dependency>" for one in dependencies)
    return f"<dependencies>{entries}</dependencies>"


def manages(*dependencies):
    return f"<dependencyManagement>{needs(*dependencies)}</dependencyManagement>"


def pom(name, *lines):
    lines = ["<modelVersion>4.0.0</modelVersion>", named(f"example:{name}", "1"), *lines]
    return "<project>\n" + "".join(f"  {line}\n" for line in lines) + "</project>\n"


def child(name, *lines):
    return pom(name, f"<parent>{named('example:root', '1')}</parent>", *lines)


def root(modules, *lines):
    listed = "".join(f"<module>{name}</module>" for name in modules)
    return pom("root", "<packaging>pom</packaging>", f"<modules>{listed}</modules>", *lines)


def finding(name, version, *fixed, path="pom.xml"):
    return advisory("Maven", path, name, version, *fixed)


MODULES = {
    "pom.xml": root(
        ["core", "app"],
        "<properties><maven.compiler.source>8</maven.compiler.source>",
        "<maven.compiler.target>8</maven.compiler.target>",
        "<lang.version>3.11</lang.version>",
        "</properties>",
        manages(named(LANG, "${lang.version}")),
    ),
    "core/pom.xml": child("core", needs(named(LANG))),
    "core/src/main/java/Core.java": CORE,
    "app/pom.xml": child("app", needs(named("example:core", "1"), named("junit:junit", "4.13.2"))),
    "app/src/test/java/AppTest.java": TESTS,
}
OLD_LANG = finding(LANG, "3.11", "3.12.0", path="core/pom.xml")


@pytest.mark.slow
def test_an_upgrade_is_verified(installs):
    proposal = Project(installs, MODULES).upgrade(OLD_LANG)
    verdict, _ = through_the_gate(MODULES, installs, proposal, OLD_LANG)
    assert verdict.verified, verdict.checks


def test_a_property_of_the_parent_is_raised_and_the_modules_tests_run_offline(installs):
    project = Project(installs, MODULES)

    proposal = project.upgrade(OLD_LANG)

    assert changed_lines(proposal, "pom.xml") == [
        "+<lang.version>3.12.0</lang.version>",
        "-<lang.version>3.11</lang.version>",
    ]
    outcomes = outcomes_of(Bench(project.tree.files, installs=installs))
    assert outcomes == {
        "AppTest.passes": "passed",
        "AppTest.asserts": "failed",
        "AppTest.crashes": "error",
        "AppTest.later": "skipped",
    }
    assert list(installs.glob("**/repository/example/*/*/*.jar")) == []


@pytest.mark.slow
def test_an_unpublished_fix_gives_way_to_the_next_release_and_no_extension_is_loaded(installs):
    extension = f"<extensions><extension>{named('example:absent', '1')}</extension></extensions>"
    build = f"<packaging>bundle</packaging><build>{extension}</build>"
    files = {
        "pom.xml": pom("app", build, needs(named(TEXT, "1.9"))),
        ".mvn/extensions.xml": extension,
    }
    project = Project(installs, files)

    proposal = project.upgrade(finding(TEXT, "1.9", "1.9.1"))

    assert project.text("pom.xml") == files["pom.xml"].replace("1.9", "1.10.0")
    assert f"With it came {LANG} 3.12.0." in proposal.summary


@pytest.mark.slow
def test_an_imported_bom_is_raised_for_the_artifact_that_it_manages(installs):
    bom = named("org.slf4j:slf4j-bom", "2.0.16", "<type>pom</type><scope>import</scope>")
    before = pom("app", manages(bom), needs(named(SLF4J)))
    project = Project(installs, {"pom.xml": before})

    proposal = project.upgrade(finding(SLF4J, "2.0.16", "2.0.17"))

    assert project.text("pom.xml") == before.replace("2.0.16", "2.0.17")
    assert f"slf4j-bom sets the version of {SLF4J}" in proposal.summary


@pytest.mark.slow
def test_a_transitive_artifact_rises_through_the_lowest_parent_that_has_the_fix(installs):
    before = pom("app", needs(named(TEXT, "1.13.0")))
    project = Project(installs, {"pom.xml": before})

    proposal = project.upgrade(finding(LANG, "3.17.0", "3.18.0"))

    assert project.text("pom.xml") == before.replace("1.13.0", "1.14.0")
    assert f"{TEXT} brings in {LANG}, so it rose from 1.13.0 to 1.14.0." in proposal.summary


@pytest.mark.slow
def test_an_override_goes_where_it_holds_no_newer_copy_down(installs):
    core = "org.hamcrest:hamcrest-core"
    files = {
        "pom.xml": root(["old", "new"]),
        "old/pom.xml": child("old", needs(named("junit:junit", "4.13.2"))),
        "new/pom.xml": child("new", needs(named(core, "2.2"))),
    }

    proposal = Project(installs, files).upgrade(finding(core, "1.3", "2.1"))

    assert [edit.path for edit in proposal.edits] == ["old/pom.xml"]
    assert "+<version>2.1</version>" in changed_lines(proposal, "old/pom.xml")
    assert "`dependencyManagement` in old/pom.xml now overrides" in proposal.summary


@pytest.fixture
def starts(monkeypatch):
    """The arguments of each start of Maven that an upgrade makes."""
    seen, mvn = [], resolver.mvn

    def counted(workdir, *arguments, **more):
        seen.append(arguments)
        return mvn(workdir, *arguments, **more)

    monkeypatch.setattr(resolver, "mvn", counted)
    return seen


@pytest.mark.slow
def test_a_family_rises_together(installs, starts):
    core, api = (f"org.apache.logging.log4j:log4j-{name}" for name in ("core", "api"))
    before = pom("app", needs(named(api, "2.14.1"), named(core, "2.14.1"), named(SLF4J, "1.7.36")))
    project = Project(installs, {"pom.xml": before})

    proposal = project.upgrade(finding(core, "2.14.1", "2.17.1"))

    assert project.text("pom.xml") == before.replace("2.14.1", "2.17.1")
    assert f"{api} 2.17.1" in proposal.summary
    assert len(starts) == 2
    with Project(installs, {"pom.xml": before}).workdir(
        MAVEN.find(folder_of({"pom.xml": before}))
    ) as other:
        assert MAVEN.versions(other, core) == ["2.14.1"]
    assert len(starts) == 2  # the node has the base's tree


@pytest.mark.slow
def test_a_published_parents_property_moves_the_family_unless_java_is_too_old(installs, starts):
    parent = named("org.springframework.boot:spring-boot-starter-parent", "2.7.18")
    starter = needs(named("org.springframework.boot:spring-boot-starter-tomcat"))
    core = "org.apache.tomcat.embed:tomcat-embed-core"
    project = Project(installs, {"pom.xml": pom("app", f"<parent>{parent}</parent>", starter)})

    proposal = project.upgrade(finding(core, "9.0.83", "9.0.99"))

    assert changed_lines(proposal, "pom.xml") == [
        "+</properties>",
        "+<properties>",
        "+<tomcat.version>9.0.99</tomcat.version>",
    ]
    assert "tomcat-embed-websocket 9.0.99" in proposal.summary
    assert len(starts) == 3  # the base, the change, and the family's jars
    too_new = project.upgrade(finding(core, "9.0.99", "10.1.35"))
    assert "needs Java 11, and the project is built for Java 8" in refusal(too_new)


def java_check(before, after):
    """Each is a list of "name:version", and a version is the Java that its jar needs."""

    def run(_, *jars):
        return "".join(f"needs Java {jar}\n" for jar in jars)

    lines = (
        ["e:app:jar:1", *(f"+- g:{one.replace(':', ':jar:')}:compile" for one in side)]
        for side in (before, after)
    )
    trees = tuple(read_trees("\n".join(one)) for one in lines)
    check_java(
        SimpleNamespace(run=run), trees, lambda _: 8, lambda uses: {u: u.version for u in uses}
    )


@pytest.mark.parametrize("after", [["a:8", "b:11"], ["a:8", "b:6", "c:11"]], ids=["rose", "came"])
def test_every_jar_that_moved_must_suit_the_projects_java(after):
    with pytest.raises(
        PackageError, match="which needs Java 11, and the project is built for Java 8"
    ):
        java_check(["a:7", "b:6"], after)


def test_a_later_java_is_no_obstacle_where_the_old_jar_needed_it_too():
    java_check(["a:17", "b:21"], ["a:11", "b:21", "c:17"])
    with pytest.raises(PackageError, match="g:b 11"):
        java_check(["a:17", "b:8"], ["a:11", "b:11"])


def lags(before, after):
    trees = (read_trees("\n".join(["e:app:jar:1", *lines])) for lines in (before, after))
    return {lag.use.name: lag.wanted for lag in lagging(*trees)}


@pytest.mark.parametrize(
    ("first", "second", "new", "wanted"),
    [
        ("org.a.b:core", "org.a.b.more:api", "2.1.0", "2.1.0"),
        ("org.a.b:core", "org.a.b:api", "2.1.0.2", "2.1.0"),
        ("org.a.b:core", "org.a.b:api", "2.0.0.2", None),
        ("org.springframework:core", "org.springframework.security:core", "2.1.0", None),
        (TEXT, "org.apache.commons:commons-csv", "2.1.0", None),
    ],
)
def test_only_what_was_released_together_has_to_follow(first, second, new, wanted):
    other = f"+- {second}:jar:2.0.0:compile"
    before, after = ([f"+- {first}:jar:{one}:compile", other] for one in ("2.0.0", new))
    assert lags(before, after).get(second) == wanted


def test_a_family_is_split_though_its_member_comes_by_another_route():
    def tree(core):
        return [
            "+- org.boot.x:starter:jar:3.4.2:compile",
            f"|  +- ch.qos.logback:logback-core:jar:{core}:compile",
            "\\- org.other.x:logging:jar:1:compile",
            "   \\- ch.qos.logback:logback-classic:jar:1.5.16:compile",
        ]

    assert lags(tree("1.5.16"), tree("1.5.19")) == {"ch.qos.logback:logback-classic": "1.5.19"}


def test_a_member_follows_by_an_override_where_no_pom_sets_its_version():
    tree = read_trees(
        "example:app:jar:1\n\\- g:starter:jar:1:compile\n   \\- g:api:jar:1.0:compile"
    )
    files = {"pom.xml": pom("app", needs(named("h:starter", "7"))).encode()}
    draft = Draft(files, lambda _: None, {"example:app": "pom.xml"})

    followed = draft.following(tree.uses[1], "1.1", tree)

    assert manages(named("g:api", "1.1")) in "".join(followed.files["pom.xml"].decode().split())
    assert followed.following(tree.uses[1], "1.1", tree) == followed


def needing(version, wanted):
    need = f"|  \\- (io:io:jar:{wanted}:compile - omitted for conflict with 2.6.0)"
    return [f"+- zip:zip:jar:{version}:compile", need, "+- io:io:jar:2.6.0:compile"]


def test_what_a_new_release_needs_has_to_follow_unless_the_base_held_it_down_too():
    assert lags(needing("1.0", "2.5.0"), needing("1.1", "2.15.1")) == {"io:io": "2.15.1"}
    assert lags(needing("1.0", "2.5.0"), needing("1.1", "2.6.1")) == {}
    assert lags(needing("1.0", "2.8.0"), needing("1.1", "2.15.1")) == {}
    with pytest.raises(PackageError, match=r"zip:zip 1\.1 needs io:io 3\.0"):
        lags(needing("1.0", "2.5.0"), needing("1.1", "3.0"))


def test_guava_keeps_its_flavour():
    guava = Dependency(("e:app", "com.google.guava:guava"), "31.1-jre")
    goal = UpgradeGoal([finding(guava.name, guava.version, "32.0.0-android")], "Maven", ())
    assert target_of(goal, guava) == "32.0.0-jre"


@pytest.mark.slow
def test_junit_5_and_a_plugins_own_needs_are_installed_though_another_misses_its_files(installs):
    step = "<execution><phase>compile</phase><goals><goal>help</goal></goals></execution>"
    later = f"<executions>{step}</executions>{needs(named(TEXT, '1.9'))}"
    plugins = (
        named(*DEPENDENCY_PLUGIN.rsplit(":", 1), later),
        named("org.apache.maven.plugins:maven-compiler-plugin", "3.13.0"),
        named("org.apache.maven.plugins:maven-surefire-plugin", "3.5.2"),
    )
    build = "<filters><filter>own.properties</filter></filters><plugins>"
    build += "".join(f"<plugin>{one}</plugin>" for one in plugins) + "</plugins>"
    jupiter = needs(named("org.junit.jupiter:junit-jupiter", "5.14.5"))
    files = {
        "pom.xml": pom("app", f"<build>{build}</build>", jupiter),
        "own.properties": "",
        ".mvn/jvm.config": "-XX:+UseParallelGC",
        "src/test/java/AppTest.java": "class AppTest { @org.junit.jupiter.api.Test void a() {} }",
    }
    assert outcomes_of(Bench(files, installs=installs)) == {"AppTest.a": "passed"}


@pytest.mark.parametrize(
    ("text", "name", "reason"),
    [
        ("<project>", LANG, "pom.xml is not XML"),
        ('<!DOCTYPE p [<!ENTITY a "b">]><project>&a;</project>', LANG, "pom.xml is not XML"),
        (pom("app").encode("utf-16"), LANG, "use UTF-8"),
        (pom("app"), "commons-lang3", "needs group:artifact"),
    ],
    ids=["cut short", "entities", "UTF-16", "no group"],
)
def test_what_cannot_be_upgraded_gets_its_reason(tmp_path, text, name, reason):
    proposal = Project(tmp_path, {"pom.xml": text}).upgrade(finding(name, "3.11", "3.12.0"))
    assert reason in refusal(proposal)


def raised(files, shared=True):
    files = {path: as_bytes(text) for path, text in files.items()}
    return with_version(files, "g:a", "1.0".__eq__, "1.1", shared=shared)


def test_only_the_versions_text_changes():
    before = (
        b'<?xml version="1.0" encoding="ISO-8859-1"?>\r\n<project x="a>b"><name>\xe9&oslash;</name>'
        b"<!-- %b -->\r\n%b<build><plugins><plugin>%b</plugin></plugins></build></project>"
    )
    ours, decoy = needs(named("g:a", "<!-- 1.0 -->\r\n\t1.0 ")), needs(named("g:a", "1.0"))
    before %= (decoy.encode(), ours.encode(), decoy.encode())
    assert raised({"pom.xml": before}) == {"pom.xml": before.replace(b"\t1.0 ", b"\t1.1 ")}


def test_a_property_changes_where_each_module_gets_it():
    files = {
        "pom.xml": root(
            "ab",
            "<properties><v>${base}</v><base>1.0</base></properties>",
            manages(named("g:a", "${v}")),
        ),
        "a/pom.xml": child("a", "<properties><v>1.0</v></properties>"),
        "b/pom.xml": child("b", "<properties><v>2.0</v></properties>"),
    }
    assert raised(files) == {p: text.replace("1.0", "1.1").encode() for p, text in files.items()}


def test_a_property_that_cannot_be_shared_gives_way_to_a_literal():
    before = pom("app", "<properties><v>1.0</v></properties>", needs(named("g:a", "${v}")))
    after = raised({"pom.xml": before}, shared=False)["pom.xml"]
    assert after.decode() == before.replace("${v}", "1.1")


@pytest.mark.parametrize(
    "section",
    [
        "",
        "\t<dependencyManagement/>\r\n",
        "\t<dependencyManagement>\r\n\t\t<dependencies>\r\n\t\t</dependencies>\r\n"
        "\t</dependencyManagement>\r\n",
    ],
)
def test_an_override_is_laid_out_like_its_file(section):
    frame = "<project>\r\n\t<name/>\r\n%s\t<!-- ours -->\r\n\t<dependencies/>\r\n</project>"
    fields = ["<groupId>g</groupId>", "<artifactId>a</artifactId>", "<version>2</version>"]
    lines = [*fields, "<classifier>linux</classifier>"]
    for tag in ("dependency", "dependencies", "dependencyManagement"):
        lines = [f"<{tag}>", *(f"\t{line}" for line in lines), f"</{tag}>"]
    after = with_managed((frame % section).encode(), "g:a", "2", "jar", "linux")
    assert after.decode() == frame % "".join(f"\t{line}\r\n" for line in lines)


@pytest.mark.parametrize(
    "build",
    [
        "",
        "<build/>",
        "<build><plugins><plugin>PLUGIN</plugin></plugins></build>",
        "<build><plugins><plugin>PLUGIN<executions><execution/></executions></plugin></plugins></build>",
        "<profiles><profile><build><plugins><plugin>PLUGIN<executions><execution>"
        "<phase>validate</phase></execution></executions></plugin></plugins></build></profile></profiles>",
    ],
)
def test_a_step_is_turned_off_wherever_it_is_declared(build):
    before = pom("app", build.replace("PLUGIN", named("g:p")))
    after = parse(with_disabled(before.encode(), Execution("g", "p", "1", "default")))
    assert [one.text("phase") for one in after.walk() if one.tag == "execution"] == ["none"]


def test_profiles_and_properties_count_however_they_are_spelled():
    text = (
        b"-Pa -P b\r\n# -Pold\n--activate-profiles=c\n--define\nv=1\n-Dmaven.ext.class.path=x -T2"
    )
    assert resolver.settings_in(text) == ["-Pa", "-Pb", "-Pc", "-Dv=1"]


def test_a_tree_gives_each_artifacts_route():
    tree = (
        "e:app:jar:1\n+- g:a:jar:1:compile (optional)\n|  \\- g:b:so:linux:2:runtime\ne:next:pom:1"
    )
    assert list(read_trees(tree).uses) == [
        Dependency(("e:app", "g:a"), "1", "jar", ""),
        Dependency(("e:app", "g:a", "g:b"), "2", "so", "linux"),
    ]


def test_a_module_needs_the_whole_build_and_its_parents_but_nothing_outside_the_repository():
    parent = named("example:base", "1", "<relativePath>../../base/base.xml</relativePath>")
    files = {
        "jvm/pom.xml": root(["app", "../../outside", "."]),
        "jvm/.mvn/maven.config": "-Drevision=1",
        "jvm/app/pom.xml": pom("app", f"<parent>{parent}</parent>"),
        "jvm/sample/pom.xml": pom("sample"),
        "base/base.xml": pom("base"),
    }
    found = MAVEN.find(folder_of(files, "jvm/app"))
    assert found.files == (
        "jvm/pom.xml",
        "jvm/app/pom.xml",
        "base/base.xml",
        "jvm/.mvn/maven.config",
    )
    assert MAVEN.find(folder_of(files, "jvm/sample")).root == "jvm/sample"
