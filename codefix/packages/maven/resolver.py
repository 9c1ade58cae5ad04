"""Asks Maven what a set of POMs resolves to, and which releases an artifact has."""

import re
from collections.abc import Iterator, Sequence
from hashlib import sha256
from html import escape
from pathlib import PurePosixPath
from secrets import token_hex

from codefix.packages.interface import PackageError, Prefetch, Workdir, failure
from codefix.packages.maven.command import DEPENDENCY_PLUGIN, mvn
from codefix.packages.maven.editing import Declaration, Files
from codefix.packages.maven.poms import Poms, published_path
from codefix.packages.maven.tree import Dependency, DependencyTree
from cypherfix_core.lockfiles.pom import parse, with_text, without
from sandbox.interface import CommandResult

_NODE = re.compile(r"([-+|\\ ]*)(\(?)([^\s:]+(?::[^\s:]+){3,5})( .*)?")
_MANAGED_FROM = re.compile(r"version managed from ([^\s;)]+)")
_MISSING = re.compile(r"The POM for ([^\s:]+:[^\s:]+):\S*?([^\s:]+) is (?:missing|invalid)")
_SETTING = re.compile(r"(?<!\S)-(?:P|D(?!maven\.))\S+")
_NAME = re.compile(r"\w[\w.-]*:\w[\w.-]*")
_LISTED = re.compile(r"<version>([\w.+-]+)</version>")
_OWN_PACKAGINGS = ("pom", "jar", "war", "ear", "ejb", "rar", "maven-plugin")
_BEYOND_ALL = "[99999999999,)"


class UnresolvedError(PackageError):
    """Maven ran to its end, and refused the POMs."""


def poms_at(workdir: Workdir) -> dict[str, bytes]:
    paths = (path for path in workdir.manifests.files if ".mvn" not in PurePosixPath(path).parts)
    return {path: workdir.read(path) or b"" for path in paths}


def resolve(workdir: Workdir, files: Files, jar: str = "") -> DependencyTree:
    """Also fetches the `jar`, a "group:artifact:version". The checkout is left as it is."""
    workdir.seed(workdir.store / "repository", Prefetch(_prefetch))
    known = workdir.attempt("cat", f"{(trees := _trees_file(workdir, files))}.kept")
    if not (jar or known.failed):
        return read_trees(known.output)
    workdir.attempt("rm", "-f", trees)
    options = [f"-DoutputFile={trees}", "-DappendOutput", "-DoutputType=text", "-Dverbose"]
    if jar:
        options += [f"{DEPENDENCY_PLUGIN}:get", f"-Dartifact={jar}", "-Dtransitive=false"]
    ran = _without_plugins(workdir, files, f"{DEPENDENCY_PLUGIN}:tree", *options)
    if ran.failed:
        error = failure("maven", ran)
        raise error if ran.exceeded else UnresolvedError(str(error), error.output)
    printed = workdir.attempt("cat", trees)
    if printed.failed:
        raise PackageError("Maven printed no dependency tree: a parent POM may turn that off")
    return read_trees(printed.output, frozenset(_MISSING.findall(ran.output)))


def _prefetch(workdir: Workdir) -> None:
    """Keeps the POMs and the tree, but nothing about a download that may work the next time."""
    if not resolve(workdir, files := poms_at(workdir)).missing:
        workdir.run("mv", trees := _trees_file(workdir, files), f"{trees}.kept")
    workdir.run("find", str(workdir.store), "-name", "*.lastUpdated", "-delete")


def _trees_file(workdir: Workdir, files: Files) -> str:
    name = sha256(repr(sorted(files.items())).encode()).hexdigest()
    return str(workdir.store / "repository" / name)


def read_trees(text: str, missing: frozenset[tuple[str, str]] = frozenset()) -> DependencyTree:
    """A copy that Maven left out, for another that is nearer, is in brackets."""
    route: list[str] = []
    uses, overruled = [], []
    for match in filter(None, map(_NODE.fullmatch, text.splitlines())):
        indent, is_omitted, coordinates, remarks = match.groups("")
        group, artifact, kind, *rest = coordinates.split(":")
        route[len(indent) // 3 :] = [f"{group}:{artifact}"]
        if len(route) > 1:
            *classifier, version, _scope = rest
            if not is_omitted:
                uses.append(Dependency(tuple(route), version, kind, "".join(classifier)))
            if managed := _MANAGED_FROM.search(remarks):
                overruled.append(Dependency(tuple(route), managed[1]))
            elif "omitted for conflict" in remarks:
                overruled.append(Dependency(tuple(route), version))
    return DependencyTree(tuple(uses), missing, tuple(overruled))


def read_published(workdir: Workdir, path: str) -> bytes | None:
    """A POM that Maven has fetched."""
    printed = workdir.attempt("cat", f"{workdir.store}/repository{path}")
    return None if printed.failed else printed.output.encode()


def jar_of(workdir: Workdir, name: str, version: str) -> str:
    """Fetches a jar unless it is there already, and returns its path in the sandbox."""
    path = f"{workdir.store}/repository{published_path(name, version, 'jar')}"
    if workdir.attempt("test", "-f", path).failed:
        resolve(workdir, poms_at(workdir), f"{name}:{version}")
    return path


def survey(
    workdir: Workdir, files: Files, parent: Declaration, releases: Sequence[str], name: str
) -> Iterator[tuple[str, list[str]]]:
    """Yields each release of a parent with the versions of an artifact that it leads to.

    One run of Maven answers for all of them, with a module for each.
    """
    folder = f"survey-{token_hex(4)}"
    for number, release in enumerate(releases):
        body = _needing(parent.name, f"<version>{release}</version>")
        if parent.is_bom:
            entry = f"<version>{release}</version><type>pom</type><scope>import</scope>"
            imported = _needing(parent.name, entry)
            body = f"<dependencyManagement>{imported}</dependencyManagement>{_needing(name, '')}"
        path = workdir.manifests.path(f"{folder}/{number}/pom.xml")
        workdir.write(path, _question(files, f"m{number}", body))
    modules = "".join(f"<module>{folder}/{n}</module>" for n in range(len(releases)))
    whole = _question(files, "all", f"<packaging>pom</packaging><modules>{modules}</modules>")
    try:
        tree = resolve(workdir, {workdir.manifests.files[0]: whole})
    except UnresolvedError:
        return
    finally:
        workdir.attempt("rm", "-rf", folder)
    for number, release in enumerate(releases):
        if (parent.name, release) not in tree.missing:
            uses = (use for use in tree.uses if use.module == f"cypherfix:m{number}")
            yield release, [use.version for use in uses if use.name == name]


def releases_of(workdir: Workdir, files: Files, name: str) -> list[str]:
    """Maven fetches the list when it is given a range. This one spares it fetching any release."""
    if not _NAME.fullmatch(name):
        return []
    group, artifact = name.split(":")
    asking = _question(files, "releases", _needing(name, f"<version>{_BEYOND_ALL}</version>"))
    ran = _without_plugins(
        workdir, {workdir.manifests.files[0]: asking}, f"{DEPENDENCY_PLUGIN}:tree"
    )
    folder = workdir.store / "repository" / group.replace(".", "/") / artifact
    lists = workdir.attempt("sh", "-c", 'cat "$0"/maven-metadata-*.xml', str(folder))
    if lists.status and "No versions available" not in ran.output:
        raise failure("maven", ran)
    return list(dict.fromkeys(_LISTED.findall(lists.output)))


def _needing(name: str, more: str) -> str:
    group, _, artifact = escape(name).partition(":")
    entry = f"<groupId>{group}</groupId><artifactId>{artifact}</artifactId>{more}"
    return f"<dependencies><dependency>{entry}</dependency></dependencies>"


def _question(files: Files, name: str, body: str) -> bytes:
    """A POM of our own, with the project's registries."""
    registries = (
        content[one.start : one.end]
        for content in files.values()
        for one in parse(content).all("repositories/repository")
    )
    distinct = {parse(text).text("id"): text for text in registries if b"${" not in text}
    return (
        "<project><modelVersion>4.0.0</modelVersion><groupId>cypherfix</groupId>"
        f"<artifactId>{name}</artifactId><version>1</version>{body}"
    ).encode() + b"<repositories>%b</repositories></project>" % b"".join(distinct.values())


def _without_plugins(workdir: Workdir, files: Files, *arguments: str) -> CommandResult:
    """Maven would load the extensions that a build or the .mvn folder names, whatever the goal."""
    configuration = workdir.read(workdir.manifests.path(".mvn/maven.config")) or b""
    settings = _SETTING.findall(configuration.decode(errors="replace"))
    kept = poms_at(workdir)
    try:
        for path, content in files.items():
            workdir.write(path, _inert(path, content))
        return mvn(workdir, *settings, *arguments, env={"MAVEN_BASEDIR": str(workdir.store)})
    finally:
        for path in files:
            workdir.write(path, kept[path])


def _inert(path: str, content: bytes) -> bytes:
    if not parse(content).tag:
        raise PackageError(f"{path} is not XML that CypherFix can read: check it, and use UTF-8")
    poms = Poms({path: content}.get)
    content = without(content, poms.sections(path, "build"))
    packaging = parse(content).first("packaging")
    if packaging and packaging.content.strip() not in _OWN_PACKAGINGS:
        return with_text(content, packaging, "jar")
    return content
