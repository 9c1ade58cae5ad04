"""Harnesses in Java, for Maven's projects and for plain sources."""

import re
from posixpath import basename, dirname, relpath

from codefix.gate.attack.languages.interface import FOLDER, Build, BuildError, Language, Project
from codefix.packages.interface import Manifests
from codefix.packages.maven.command import DEPENDENCY_PLUGIN, QUICK_START
from codefix.source.poms import Poms
from sandbox.interface import CHECKOUT, CommandResult

_JVM = (*QUICK_START.split(), "-XX:-UsePerfData", "-Dfile.encoding=UTF-8")
_JAVAC = ("javac", *(f"-J{option}" for option in _JVM), "-nowarn", "-parameters", "-Xprefer:source")
_PROJECT_CLASSES = str(FOLDER / "project")
_HARNESS_CLASSES = str(FOLDER / "classes")
_DEPENDENCIES = "target/cypherfix-classpath.txt"
# Test code is not compiled, but its phase lets one module depend on another's tests.
_LIFECYCLE = ("test-compile", "-Dmaven.test.skip", "-Denforcer.skip", "-Dcheckstyle.skip")
_PLAIN_GOALS = ("resources:resources", "compiler:compile")
# For projects whose own database is a server.
_FETCH_H2 = f"""
cd "$STORE"
mvn --batch-mode --quiet -Dmaven.repo.local="$STORE/kept" {DEPENDENCY_PLUGIN}:copy \\
    -Dartifact=com.h2database:h2:2.2.224 -DoutputDirectory="$STORE"
rm -r kept
mkdir bin
mv h2-*.jar bin/cypherfix-h2.jar
"""
_NAMES_H2 = re.compile(r"\bjdbc:h2:|\borg\.h2\b")
_ADVICE = (
    "Java: write a class with a `main`. In the reported class's package, it can use what is not "
    "public. Call the controller or the class itself, as starting Spring for each input is slow. "
    "If the project's database is a server, H2 is there for a harness that names `jdbc:h2:`. Where "
    "the code builds its own URL, register a `java.sql.Driver` in place of the project's that "
    "connects to `jdbc:h2:mem:db;MODE=PostgreSQL;DB_CLOSE_DELAY=-1`, or another mode. The "
    "properties `http.proxyHost` and `jdk.net.hosts.file` redirect requests and name lookup."
)

_PACKAGE = re.compile(r"^\s*package\s+([\w.]+)\s*;", re.MULTILINE)
_NOT_CODE = re.compile(
    r'''""".*?"""|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'|//[^\n]*|/\*.*?\*/''', re.DOTALL
)
_OUTLINE = re.compile(r"(?<![.\w])(?:class|interface|enum|record)\s+(\w+)|\bvoid\s+main\s*\(|[{}]")
_NOT_BUILT = re.compile(r"(^|/)(tests?/|module-info\.java$)")


def _tools(project: Project) -> list[Manifests]:
    is_used = _NAMES_H2.search(project.harness.source)
    return [Manifests("maven", ".", (), fetch=_FETCH_H2)] if is_used else []


def _prepare(build: Build) -> None:
    root = build.project.root
    classpath = _build_with_maven(build) if root.has("pom.xml") else _build_plain(build)
    if _NAMES_H2.search(build.project.harness.source):  # last, so that the project's own wins
        classpath.append(build.fetched("cypherfix-h2.jar"))
    build.env["CLASSPATH"] = ":".join(dict.fromkeys(filter(None, classpath)))


def _build_with_maven(build: Build) -> list[str]:
    root = build.project.root
    poms = Poms(root.tree.read)
    top = poms.outermost(root / "pom.xml")
    modules = [dirname(pom) or "." for pom in _modules_used(build.project, poms, top)]
    listed = ",".join(relpath(CHECKOUT / module, (CHECKOUT / top).parent) for module in modules)

    def mvn(*goals: str) -> CommandResult:
        line = f'MAVEN_OPTS="{QUICK_START} $MAVEN_OPTS" exec mvn --offline --batch-mode -q "$@"'
        selection = (f"--file={CHECKOUT / top}", f"--projects={listed}", "--also-make")
        listing = (f"{DEPENDENCY_PLUGIN}:build-classpath", f"-Dmdep.outputFile={_DEPENDENCIES}")
        return build.attempt("sh", "-c", line, "mvn", *selection, *goals, *listing)

    # Classes that were committed could pass for newer than the change.
    build.attempt("rm", "-rf", *(f"{CHECKOUT / dirname(p)}/target" for p in poms.reactor(top)))
    ran = mvn(*_LIFECYCLE)
    if ran.failed and "COMPILATION ERROR" not in ran.output:  # a plug-in may want the network
        ran = mvn(*_PLAIN_GOALS)
    build.require(ran, "the project")
    lists = (build.sandbox.collect(CHECKOUT / module / _DEPENDENCIES) or b"" for module in modules)
    jars = (jar for one in lists for jar in one.decode(errors="replace").strip().split(":"))
    return [*(str(CHECKOUT / module / "target/classes") for module in modules), *jars]


def _modules_used(project: Project, poms: Poms, top: str) -> list[str]:
    """The project's own module, and any other with a package that the harness names."""
    own, reactor = project.root / "pom.xml", poms.reactor(top)
    if not project.reported:
        return poms.reactor(own)
    used = [own]
    for path in sorted(project.root.tree.paths):
        module, _, name = path.partition("src/main/java/")
        is_named = dirname(name) and f"{dirname(name).replace('/', '.')}." in project.harness.source
        if is_named and f"{module}pom.xml" in reactor:
            used.append(f"{module}pom.xml")
    return list(dict.fromkeys(used))


def _build_plain(build: Build) -> list[str]:
    """Where not every file compiles, `javac` later finds those that the harness uses."""
    project, root = build.project, build.project.root
    names = [n for n in root.files if n.endswith(".java") and not _NOT_BUILT.search(n)]
    folders = (f"/{dirname(n)}".removesuffix(f"/{_folder_for(root.text(n))}") for n in names)
    jars = [f"/{name}" for name in root.files if name.endswith(".jar")]
    paths = [f"{project.inside}{one}" for one in (*dict.fromkeys(folders), *jars)]
    classpath = [_PROJECT_CLASSES, *paths, f"{project.inside}/src/main/resources"]
    listing = build.write("sources.txt", "\n".join(f'"./{name}"' for name in names))
    javac = (*_JAVAC, "-cp", ":".join(classpath), "-d", _PROJECT_CLASSES)
    if build.attempt(*javac, f"@{listing}").failed and (project.reported or "").endswith(".java"):
        build.require(build.attempt(*javac, f"{CHECKOUT}/{project.reported}"), "the project")
    return classpath


def _compile(build: Build) -> tuple[str, ...]:
    project, source = build.project, build.project.harness.source
    ran, main = _javac(build, source)
    if ran.failed and project.reported and not _package_of(source):
        # Without a `package` line, it may be meant to lie beside the reported class.
        reported = (project.root.tree.read(project.reported) or b"").decode(errors="replace")
        if package := _package_of(reported):
            ran, main = _javac(build, f"package {package}; {source}")
    build.require(ran)
    build.env["CLASSPATH"] = f"{_HARNESS_CLASSES}:{build.env['CLASSPATH']}"
    return "java", *_JVM, main


def _javac(build: Build, source: str) -> tuple[CommandResult, str]:
    """Returns the compiler's result, and the full name of the class that has `main`."""
    package, classes = _package_of(source), _main_class(source)
    if not classes:
        raise BuildError("the harness has no class with `public static void main(String[] args)`")
    root, name = build.project.root, classes[0]
    namesakes = (path for path in root.files if basename(path) == f"{name}.java")
    if any(_package_of(root.text(path)) == package for path in namesakes):
        classes[0] = f"{name}Harness"  # or it would take the place of the project's class
        word = re.compile(rf"{_NOT_CODE.pattern}|(?<![.\w]){name}\b", re.DOTALL)
        source = word.sub(lambda found: classes[0] if found[0] == name else found[0], source)
    public = re.search(r"^public\s+(?:\w+\s+)*?class\s+(\w+)", _code_of(source), re.MULTILINE)
    file = build.write(f"{public[1] if public else classes[0]}.java", source)
    ran = build.attempt(*_JAVAC, "-d", _HARNESS_CLASSES, file)
    return ran, f"{package}.{'$'.join(classes)}".removeprefix(".")


def _main_class(source: str) -> list[str]:
    """The names of the classes around `main`, from the outermost in."""
    around: list[str] = []
    declared = ""
    for found in _OUTLINE.finditer(_code_of(source)):
        if found[1]:
            declared = found[1]
        elif found[0] == "{":
            around, declared = [*around, declared], ""
        elif found[0] == "}":
            around = around[:-1]
        elif around and all(around):
            return around
    return []


def _code_of(source: str) -> str:
    return _NOT_CODE.sub(" ", source)


def _package_of(source: str) -> str:
    return found[1] if (found := _PACKAGE.search(_code_of(source))) else ""


def _folder_for(source: str) -> str:
    return _package_of(source).replace(".", "/")


LANGUAGE = Language(
    (".java",),
    _compile,
    sources=("java", "kotlin", "scala"),
    manifests=("pom.xml", "build.gradle", "build.gradle.kts"),
    prepare=_prepare,
    tools=_tools,
    advice=_ADVICE,
)
