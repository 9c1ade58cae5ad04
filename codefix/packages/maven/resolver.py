"""Asks Maven what a set of POMs resolves to, and which releases an artifact has."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from hashlib import sha256
from html import escape
from pathlib import PurePosixPath
from secrets import token_hex

from codefix.packages.interface import PackageError, Prefetch, Workdir, failure
from codefix.packages.maven.command import DEPENDENCY_PLUGIN, forget_failures, mvn, repository_of
from codefix.packages.maven.editing import Declaration, Files
from codefix.packages.maven.tree import Dependency, DependencyTree
from codefix.source.poms import Poms, published_path
from cypherfix_core.lockfiles.pom import parse, with_text, without
from sandbox.interface import CommandResult

_NODE = re.compile(r"([-+|\\ ]*)(\(?)([^\s:]+(?::[^\s:]+){3,5})( .*)?")
_MANAGED_FROM = re.compile(r"version managed from ([^\s;)]+)")
_MISSING = re.compile(r"The POM for ([^\s:]+:[^\s:]+):\S*?([^\s:]+) is (?:missing|invalid)")
_SETTING = re.compile(
    r"^\s*#.*|(?<!\S)(-P|-D|--activate-profiles|--define)[\s=]*(\S+)", re.MULTILINE
)
_NAME = re.compile(r"\w[\w.-]*:\w[\w.-]*")
_LISTED = re.compile(r"<version>([\w.+-]+)</version>")
_OWN_PACKAGINGS = ("pom", "jar", "war", "ear", "ejb", "rar", "maven-plugin")
_CONFIGURATION = ".mvn/maven.config"
_ALONE = (
    "<exclusions><exclusion><groupId>*</groupId><artifactId>*</artifactId></exclusion></exclusions>"
)
_BEYOND_ALL = "[99999999999,)"


class UnresolvedError(PackageError):
    """Maven ran to its end, and refused the POMs."""


def poms_at(workdir: Workdir) -> dict[str, bytes]:
    paths = (path for path in workdir.manifests.files if ".mvn" not in PurePosixPath(path).parts)
    files = {path: workdir.read(path) or b"" for path in paths}
    if broken := next((path for path, content in files.items() if not parse(content).tag), None):
        raise PackageError(f"{broken} is not XML that CypherFix can read: check it, and use UTF-8")
    return files


def resolve(workdir: Workdir, files: Files, jar: str = "") -> DependencyTree:
    """Leaves the checkout as it is. If Maven has to run, it also fetches the `jar`.

    That is a "group:artifact:version", and saves `jars_of` a run of its own.
    """
    question = files, workdir.read(workdir.manifests.path(_CONFIGURATION))
    return workdir.remember(question, DependencyTree, lambda: _resolve(workdir, files, jar))


def _resolve(workdir: Workdir, files: Files, jar: str = "") -> DependencyTree:
    _seed(workdir)
    known = workdir.attempt("cat", f"{(trees := _trees_file(workdir, files))}.kept")
    if not known.failed:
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


def _seed(workdir: Workdir) -> None:
    workdir.seed(repository_of(workdir), Prefetch(_prefetch))


def _prefetch(workdir: Workdir) -> None:
    """Keeps the POMs and the tree, but nothing about a download that may work the next time."""
    if not _resolve(workdir, files := poms_at(workdir)).missing:
        workdir.run("mv", trees := _trees_file(workdir, files), f"{trees}.kept")
    forget_failures(workdir)


def _trees_file(workdir: Workdir, files: Files) -> str:
    name = sha256(repr(sorted(files.items())).encode()).hexdigest()
    return str(repository_of(workdir) / name)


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


def read_published(workdir: Workdir, files: Files, path: str) -> bytes | None:
    """A parent or a BOM. Maven fetches it, with its own, unless the base has it too."""
    _seed(workdir)
    command = "cat", f"{repository_of(workdir)}{path}"
    if (printed := workdir.attempt(*command)).failed:
        *group, artifact, version, _ = path[1:].split("/")
        asking = _question(files, "pom", _importing(f"{'.'.join(group)}:{artifact}", version))
        _without_plugins(workdir, {workdir.manifests.files[0]: asking}, "validate")
        printed = workdir.attempt(*command)
    return None if printed.failed else printed.output.encode()


def jars_of(workdir: Workdir, files: Files, uses: Sequence[Dependency]) -> dict[Dependency, str]:
    """Their paths in the sandbox. One run of Maven fetches those that are not there yet."""
    _seed(workdir)
    paths = {
        use: f"{repository_of(workdir)}{published_path(use.name, use.version, 'jar')}"
        for use in uses
        if use.is_jar
    }
    line = 'for jar; do [ -f "$jar" ] || echo "$jar"; done'
    absent = workdir.run("sh", "-c", line, "sh", *set(paths.values())).splitlines()
    if lacking := {(use.name, use.version) for use, path in paths.items() if path in absent}:
        bodies = [_needing(name, f"<version>{escape(v)}</version>{_ALONE}") for name, v in lacking]
        with _modules(workdir, files, bodies) as asking:
            ran = _without_plugins(workdir, asking, "--quiet", f"{DEPENDENCY_PLUGIN}:resolve")
        if ran.failed:
            raise failure("maven", ran)
    return paths


def survey(
    workdir: Workdir, files: Files, parent: Declaration, releases: Sequence[str], name: str
) -> Iterator[tuple[str, list[str]]]:
    """Yields each release of a parent with the versions of an artifact that it leads to.

    One run of Maven answers for all of them, with a module for each.
    """
    bodies = [
        _importing(parent.name, release) + _needing(name, "")
        if parent.is_bom
        else _needing(parent.name, f"<version>{release}</version>")
        for release in releases
    ]
    try:
        with _modules(workdir, files, bodies) as asking:
            tree = _resolve(workdir, asking)
    except UnresolvedError:
        return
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
    folder = repository_of(workdir) / group.replace(".", "/") / artifact
    lists = workdir.attempt("sh", "-c", 'cat "$0"/maven-metadata-*.xml', str(folder))
    if lists.status and "No versions available" not in ran.output:
        raise failure("maven", ran)
    return list(dict.fromkeys(_LISTED.findall(lists.output)))


def _needing(name: str, more: str) -> str:
    group, _, artifact = escape(name).partition(":")
    entry = f"<groupId>{group}</groupId><artifactId>{artifact}</artifactId>{more}"
    return f"<dependencies><dependency>{entry}</dependency></dependencies>"


def _importing(name: str, version: str) -> str:
    entry = f"<version>{escape(version)}</version><type>pom</type><scope>import</scope>"
    return f"<dependencyManagement>{_needing(name, entry)}</dependencyManagement>"


@contextmanager
def _modules(workdir: Workdir, files: Files, bodies: Sequence[str]) -> Iterator[Files]:
    """A build of our own, whose modules `m0`, `m1` and so on each ask one question."""
    folder = f"questions-{token_hex(4)}"
    for number, body in enumerate(bodies):
        path = workdir.manifests.path(f"{folder}/{number}/pom.xml")
        workdir.write(path, _question(files, f"m{number}", body))
    modules = "".join(f"<module>{folder}/{n}</module>" for n in range(len(bodies)))
    whole = _question(files, "all", f"<packaging>pom</packaging><modules>{modules}</modules>")
    try:
        yield {workdir.manifests.files[0]: whole}
    finally:
        workdir.attempt("rm", "-rf", folder)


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


def settings_in(configuration: bytes) -> list[str]:
    """The profiles and properties of a maven.config, bar those that steer Maven itself."""
    return [
        f"{'-D' if option in ('-D', '--define') else '-P'}{value}"
        for option, value in _SETTING.findall(configuration.decode("utf-8-sig", "replace"))
        if value and not value.startswith("maven.")
    ]


def _without_plugins(workdir: Workdir, files: Files, *arguments: str) -> CommandResult:
    """Maven would load the extensions that a build or the .mvn folder names, whatever the goal."""
    settings = settings_in(workdir.read(workdir.manifests.path(_CONFIGURATION)) or b"")
    kept = poms_at(workdir)
    _seed(workdir)
    try:
        for path, content in files.items():
            workdir.write(path, _inert(path, content))
        return mvn(workdir, *settings, *arguments, env={"MAVEN_BASEDIR": str(workdir.store)})
    finally:
        for path in files:
            workdir.write(path, kept[path])


def _inert(path: str, content: bytes) -> bytes:
    poms = Poms({path: content}.get)
    content = without(content, poms.sections(path, "build"))
    packaging = parse(content).first("packaging")
    if packaging and packaging.content.strip() not in _OWN_PACKAGINGS:
        return with_text(content, packaging, "jar")
    return content
