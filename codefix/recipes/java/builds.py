"""What the Maven or Gradle build of a source file declares: its Java release and its libraries."""

import re
from pathlib import PurePosixPath

from codefix.source.poms import Poms
from cypherfix_core.records.repositories import Tree

_GRADLE = ("build.gradle", "build.gradle.kts", "gradle/libs.versions.toml")
_GRADLE_COMMENT = re.compile(r"^\s*(//|#).*|(?<!\S)/\*[\s\S]*?\*/", re.MULTILINE)
_GRADLE_RELEASE = re.compile(
    r"(?:(?:source|target)Compatibility|JavaLanguageVersion\.of|options\.release)\D{1,40}?(?:1[._])?(\d+)"
)
_GRADLE_LIBRARY = re.compile(
    r"""["']([\w.-]+)(?::|["'],\s*name\s*[:=]\s*["'])([\w.-]+)"""
    r"""(?:(?::|["'],\s*version\s*[:=]\s*["'])([^"':]+))?"""
)


class Build:
    def __init__(self, tree: Tree, path: str) -> None:
        self.release: int | None = None
        self.libraries: dict[str, str] = {}  # the version, or "", by `group:artifact`; not tests'
        self.is_android = any(one.endswith("AndroidManifest.xml") for one in tree.paths)
        folders = PurePosixPath(path).parents
        poms = (str(folder / "pom.xml") for folder in folders)
        if pom := next((one for one in poms if one in tree.paths), None):
            self._read_maven(Poms(tree.read), pom)
            return
        for script in (str(folder / name) for folder in reversed(folders) for name in _GRADLE):
            self._read_gradle((tree.read(script) or b"").decode(errors="replace"))

    def is_before(self, release: int) -> bool:
        return self.release is not None and self.release < release

    def version(self, library: str) -> tuple[int, ...]:
        """Empty unless the build states one."""
        match = re.match(r"\d+(\.\d+)+", self.libraries.get(library, ""))
        return tuple(map(int, match[0].split("."))) if match else ()

    def _read_maven(self, poms: Poms, pom: str) -> None:
        target = poms.java_target(pom) or poms.expand(pom, "${java.version}")
        if match := re.match(r"(?:1\.)?(\d+)", target):
            self.release = int(match[1])

        def declared(section: str) -> dict[str, str]:
            return {
                poms.named_by(pom, one): poms.expand(pom, one.text("version"))
                for path in reversed(poms.lineage(pom))
                for one in poms.sections(path, f"{section}/dependency")
                if one.text("scope") != "test"
            }

        managed = declared("dependencyManagement/dependencies")
        for name, version in declared("dependencies").items():
            self.libraries[name] = version or managed.get(name, "")

    def _read_gradle(self, script: str) -> None:
        script = _GRADLE_COMMENT.sub("", script)
        if releases := _GRADLE_RELEASE.findall(script):
            self.release = min(map(int, releases))
        for line in script.splitlines():
            if not line.lstrip().startswith("test") and (match := _GRADLE_LIBRARY.search(line)):
                self.libraries[f"{match[1]}:{match[2]}"] = match[3] or ""
