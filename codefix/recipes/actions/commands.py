"""Follows a step's commands through the repository's scripts, to show that none uses the remote."""

import json
import re
from contextlib import suppress
from posixpath import basename

from codefix.recipes.actions.script import commands_in, parse_script
from codefix.recipes.interface import UnsureError
from codefix.source.folders import Folder

MAX_SCRIPTS = 200

_LOCAL_TOOLS = frozenset(
    """
    : [ apt apt-get apk awk base64 basename brew cat cd chmod chown cp curl cut date df diff dirname
    du echo exit export false file grep gzip head id jq kill ln ls mkdir mktemp mv nproc popd
    printf ps pushd pwd read return rm sed set sha256sum shasum shift sleep sort tail tar tee test
    shopt touch tr true type uname uniq unzip wait wc wget which whoami zip
    docker docker-compose podman kind kubectl helm kubeconform kustomize hadolint shellcheck trivy
    actionlint cosign codespell yamllint
    bandit black coverage flake8 isort mypy pip pip3 pip-audit pylint pyright pytest ruff twine
    sphinx-build unittest venv virtualenv build compileall playwright
    ava biome c8 corepack cypress eslint esbuild husky jest jshint mocha next ng nyc oxlint
    patch-package postcss prettier react-scripts rimraf rollup sass standard stylelint tap tsc tsup
    vite vitest vue-tsc webpack xo
    gofmt goimports golangci-lint golint gosec gotestsum govulncheck ineffassign staticcheck
    misspell rustup rustc cmake ctest gcc g++ clang javac rspec rubocop phpunit
    """.split()  # noqa: SIM905
)
# Those that also run plug-ins or the project's own programs: only these goals are known.
_LOCAL_GOALS = {
    "git": r"add|apply|config|describe|diff|log|ls-files|rev-list|rev-parse|show|status",
    "go": r"build|clean|env|fmt|get|install|list|mod|test|tool|version|vet",
    "cargo": r"audit|bench|build|check|clippy|doc|fmt|install|test",
    "dotnet": r"build|format|pack|publish|restore|test",
    "composer": r"install|validate",
    "poetry": r"build|check|config|install",
    "pipenv": r"install|sync",
    "uv": r"build|lock|pip|python|sync|venv",
    "bundle": r"install",
    "manage.py": r"check|collectstatic|makemigrations|migrate|test",
}
_BUILD_TOOLS = {"mvn", "mvnw", "gradle", "gradlew"}
_BUILD_GOALS = re.compile(r"-.*|assemble|build|check|clean|compile|install|package|test|verify")
_WRAPPERS = re.compile(
    r"(sudo|env|time|exec|npx|xvfb-run|cross-env|command|timeout \w+|(uv|poetry|pipenv) run"
    r"|(bundle|pnpm) exec|python[\d.]* -m|python[\d.]*(?= \S*manage\.py)|(ba)?sh(?= [^-]))"
    r"( -\S+| \w+=\S*)* "
)
_INSTALLS = ("", "ci", "install", "i", "add")
_INSTALL_HOOKS = ("preinstall", "install", "postinstall", "prepare")
_MAKE_RULE = re.compile(  # targets, prerequisites and recipe
    r"^(\w[^:=\n]*):(?!=)([^#\n]*).*((?:\n(?:[\t#].*|if[nde].*|else.*|endif|$))*)", re.MULTILINE
)
_MAKE_VARIABLE = re.compile(r"(?<!\$)\$[({](\w+)[)}]")
_OTHER_PACKAGE = re.compile(r" (-[rwC]|--(prefix|workspace|filter|recursive|cwd))")


class Commands:
    """Raises `UnsureError` at the first command that is not known to leave the remote alone."""

    def __init__(self, folder: Folder) -> None:
        self._folder = folder
        self._read: set[tuple[str, str]] = set()

    def follow(self, script: str) -> None:
        if (self._folder.path, script) in self._read:
            return
        self._read.add((self._folder.path, script))
        if len(self._read) > MAX_SCRIPTS:
            raise UnsureError(f"it runs more than {MAX_SCRIPTS} scripts")
        root = parse_script(script)
        functions = re.findall(r"^\s*(?:function +)?([\w-]+) *\(\)", script, re.MULTILINE)
        for words in commands_in(root):
            if words[0] not in functions:
                self._command(" ".join(words))

    def _command(self, line: str) -> None:
        while wrapper := _WRAPPERS.match(line):
            line = line[wrapper.end() :]
        program, *arguments = line.split() or [""]
        name = re.sub(r"(?<=.)@.*", "", basename(program))
        goal = next((one for one in arguments if not one.startswith("-")), "")
        if name in ("cd", "pushd"):
            self._folder = Folder(self._folder.tree, self._folder / goal)
        elif name in ("npm", "yarn", "pnpm"):
            self._package_script(line, [one for one in arguments if not one.startswith("-")])
        elif name == "make" and not any(one.startswith("-") for one in arguments):
            self._make(line, [one for one in arguments if "=" not in one])
        elif name.endswith(".sh") and self._folder.has(program):
            self.follow(self._folder.text(program))
        elif name in _BUILD_TOOLS:
            goals = re.sub(r"(-f|--file|-pl|-P|-s|-x) \S+", "", " ".join(arguments)).split()
            _require(line, all(map(_BUILD_GOALS.fullmatch, goals)))
        elif name in _LOCAL_GOALS:
            _require(line, bool(re.fullmatch(_LOCAL_GOALS[name], goal)))
        else:
            _require(line, name in _LOCAL_TOOLS)

    def _package_script(self, line: str, arguments: list[str]) -> None:
        scripts: dict[str, object] = {}
        with suppress(ValueError, LookupError, TypeError):
            scripts = dict(json.loads(self._folder.text("package.json"))["scripts"])
        goal, name, *_ = [*arguments, "", ""]
        name = name if goal in ("run", "run-script") else goal
        if goal in _INSTALLS:
            names: tuple[str, ...] = _INSTALL_HOOKS
        else:
            is_local = goal in ("audit", "cache", "config", "ls") or "--if-present" in line
            is_known = name in scripts or is_local or name in _LOCAL_TOOLS
            _require(line, is_known and not _OTHER_PACKAGE.search(line))
            names = (f"pre{name}", name, f"post{name}")
        for one in filter(scripts.__contains__, names):
            self.follow(str(scripts[one]))

    def _make(self, line: str, targets: list[str]) -> None:
        text = re.sub(r"\\\r?\n", " ", self._folder.text("Makefile")).replace("\r", "")
        rules = _MAKE_RULE.findall(text)
        _require(line, bool(rules) and not re.search(r"^-?include ", text, re.MULTILINE))
        values = re.findall(r"^(\w+)\s*[:?]?=[ \t]*(.*)", text, re.MULTILINE)
        variables = {"MAKE": "make", **dict(values)}

        def expanded(part: str) -> str:
            part = _MAKE_VARIABLE.sub(lambda one: variables.get(one[1], f"${one[1]}"), part)
            return part.replace("$(shell ", "$(").replace("$$", "$")

        waiting, seen = targets or rules[0][0].split()[:1], set[str]()
        while waiting:
            if (target := waiting.pop()) in seen:
                continue
            seen.add(target)
            its_rules = [rule for rule in rules if target in rule[0].split()]
            _require(line, bool(its_rules) or self._folder.has(target))
            for _, needs, recipe in its_rules:
                waiting += expanded(needs).split()
                for command in re.findall(r"^\t[@+\s-]*(.*)", recipe, re.MULTILINE):
                    folder = self._folder  # each line has a shell of its own
                    self.follow(expanded(expanded(command)))
                    self._folder = folder


def _require(line: str, is_known: bool) -> None:
    if not is_known:
        command = re.sub(r"_{5,}", "${{ … }}", " ".join(line.split()[:2]))
        raise UnsureError(f"`{command}` may fetch or push")
