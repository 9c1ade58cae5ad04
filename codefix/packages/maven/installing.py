"""Fills a local repository with all that `mvn test` needs offline."""

import re
from posixpath import dirname, join, normpath

from codefix.packages.interface import Prefetch, Workdir, failure
from codefix.packages.maven.command import forget_failures, mvn, repository_of
from codefix.packages.maven.editing import Execution, with_disabled
from codefix.source.poms import Poms

_BASE_FOLDER = re.compile(r"^\$\{(?:project\.)?basedir\}/")
_SOURCES = {
    "Probe": ("sourceDirectory", "src/main/java"),
    "ProbeTest": ("testSourceDirectory", "src/test/java"),
}
_PROBING = (
    "-Dtest=ProbeTest",
    "-DfailIfNoTests=false",
    "-Dsurefire.failIfNoSpecifiedTests=false",
    "-Dmaven.test.failure.ignore",
)
_FAILED = re.compile(r"Failed to execute goal ([\w.-]+):([\w.-]+):([\w.+-]+):\S+ \((.+?)\) on pro")
_NOT_FETCHED = re.compile(r"Could not transfer|or one of its dependencies could not be resolved")
_MOST_BUILDS = 12


def install(workdir: Workdir) -> None:
    """Surefire and the compiler fetch parts of themselves only when they have something to do.

    So this runs the build on an empty class and an empty test. It stops at `test`, and therefore
    puts none of the project's own modules into the repository.
    """
    workdir.seed(repository_of(workdir), Prefetch(_prefetch))
    poms = Poms(workdir.read)
    for module in poms.reactor(workdir.manifests.files[0]):
        for name, (setting, usual) in _SOURCES.items():
            folder = _source_folder(poms, module, setting, usual)
            workdir.write(f"{folder}/{name}.java", f"public class {name} {{\n\n}}\n".encode())
    _build(workdir, *_PROBING)


def _prefetch(workdir: Workdir) -> None:
    """With no source to compile or test, no dependency's code runs."""
    _build(workdir, "-Dmaven.test.skip")
    forget_failures(workdir)


def _build(workdir: Workdir, *options: str) -> None:
    """A plug-in may fail for want of a file that is no manifest, such as Checkstyle's rules.

    It has been fetched by then, so it is turned off and the build starts again, to reach the rest.
    """
    modules = Poms(workdir.read).reactor(workdir.manifests.files[0])
    disabled: set[Execution] = set()
    for _ in range(_MOST_BUILDS):
        if not (ran := mvn(workdir, "--quiet", "--fail-at-end", *options, "test")).failed:
            return
        failed = {Execution(*found) for found in _FAILED.findall(ran.output)} - disabled
        if ran.exceeded or not failed or _NOT_FETCHED.search(ran.output):
            break
        disabled |= failed
        for execution in failed:
            for path in modules:
                workdir.write(path, with_disabled(workdir.read(path) or b"", execution))
    raise failure("maven", ran)


def _source_folder(poms: Poms, module: str, setting: str, usual: str) -> str:
    named = (poms[path].text(f"build/{setting}") for path in poms.lineage(module))
    folder = _BASE_FOLDER.sub("", poms.expand(module, next(filter(None, named), usual)))
    place = normpath(join(dirname(module), folder))
    return join(dirname(module), usual) if place.startswith(("/", "..")) else place
