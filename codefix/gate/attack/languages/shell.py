"""Harnesses that are shell scripts. They find the project as one in its own language would."""

from codefix.gate.attack.languages.interface import Build, Language


def _compile(build: Build) -> tuple[str, ...]:
    project = build.project
    source = project.harness.source.replace("\r\n", "\n")
    build.require(build.place(".sh", source, "bash", "-n"))
    line = 'PATH="$PATH:$PWD/node_modules/.bin" exec "$@"'
    shell = () if source.startswith("#!") else ("bash",)
    return "sh", "-c", line, "sh", *shell, f"{project.inside / project.stem}.sh"


LANGUAGE = Language((".sh",), _compile)
