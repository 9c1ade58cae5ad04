"""Harnesses in JavaScript and TypeScript."""

import re
from pathlib import Path
from posixpath import dirname

from codefix.gate.attack.languages.interface import Build, Language, Project
from codefix.packages.interface import Manifests
from codefix.source.languages import language_of

# tsx is esbuild as a loader for Node.js. Files keep their places, as they would not in a bundle.
_FETCH_TSX = """
cd "$STORE"
echo '{}' > package.json
npm install --ignore-scripts --no-audit --no-fund tsx@4.20.6 esbuild@0.25.12 get-tsconfig@4.13.0
ln -s node_modules/.bin bin
"""
# SQLite as WebAssembly, for projects whose own database is a server. It needs no compiler.
_FETCH_SQLITE = """
cd "$STORE"
echo '{}' > package.json
npm install --ignore-scripts --no-audit --no-fund sql.js@1.13.0
mkdir bin
ln -s ../node_modules bin/cypherfix-modules
"""
_NAMES_SQLITE = re.compile(r"""["']sql\.js["']""")
_ADVICE = (
    "JavaScript: the harness lies in the project's root, so `require('./src/db')` works. End it "
    "with `process.exit` if the application keeps a port or a pool open. If the project's database "
    "is a server, `require('sql.js')` is SQLite: replace only the driver's lowest call with one "
    "that runs the statement and its parameters there. MySQL's clients escape with backslashes, "
    "so first rewrite each quoted string from MySQL's spelling to SQLite's."
)
_COMPILED = (".ts", ".cts", ".mts", ".tsx", ".jsx")
_NAMES_TYPESCRIPT = re.compile(r"\btsx\b|\.[cm]?ts\b")
_BARE_IMPORT = re.compile(r"""\b(?:from|import)[ (]*["']\.\.?/(?![^"']*\.(?:[cm]?js|json)["'])""")
_ES_MODULES = re.compile(r'"type"\s*:\s*"module"')
_IMPORT = re.compile(r"""^import\b[^;(]*?["'].+?["']""", re.MULTILINE)
_LATE_IMPORT = re.compile(r"\bimport\(")
_TSCONFIGS = ("tsconfig.json", "tsconfig.base.json")
_WANTS_METADATA = re.compile(r'^(?!\s*/).*"emitDecoratorMetadata"\s*:\s*true', re.MULTILINE)
_DECORATORS = Path(__file__).with_name("decorators.cjs")
# What an ES module lacks, and a harness's author may still use.
_COMMON_NAMES = {
    "require": '(await import("node:module")).createRequire(import.meta.url)',
    "__filename": '(await import("node:url")).fileURLToPath(import.meta.url)',
    "__dirname": "process.cwd()",
}


def _needs_loader(project: Project) -> bool:
    """Whether the harness, or the code that it is about, is more than Node.js runs by itself."""
    root, reported, source = project.root, project.reported or "", project.harness.source
    if project.harness.name.lower().endswith(".ts") or reported.endswith(_COMPILED):
        return True
    if root.has("tsconfig.json") and any(
        language_of(name) == "typescript" and not name.endswith(".d.ts") for name in root.files
    ):
        return True
    code = source + (root.tree.read(reported) or b"").decode(errors="replace") * bool(reported)
    return bool(_NAMES_TYPESCRIPT.search(source) or _BARE_IMPORT.search(code))


def _tools(project: Project) -> list[Manifests]:
    wanted = {
        _FETCH_TSX: _needs_loader(project),
        _FETCH_SQLITE: _NAMES_SQLITE.search(project.harness.source),
    }
    return [Manifests("npm", ".", (), fetch=line) for line, is_used in wanted.items() if is_used]


def _prepare(build: Build) -> None:
    build.env |= {"NODE_NO_WARNINGS": "1", "NO_COLOR": "1", "npm_config_update_notifier": "false"}
    if _NAMES_SQLITE.search(build.project.harness.source):
        build.env["NODE_PATH"] = build.fetched("cypherfix-modules")
    if _needs_loader(build.project):  # what is there before the first run is kept between runs
        build.attempt("sh", "-c", 'mkdir -p "/tmp/tsx-$(id -u)"')


def _compile(build: Build) -> tuple[str, ...]:
    """The harness's own syntax decides which kind of module it is, whatever `type` says."""
    project, source = build.project, build.project.harness.source
    if _needs_loader(project):
        return _compile_with_loader(build)
    script = f"{project.inside / project.stem}"
    if not build.place(".cjs", source, "node", "--check").failed:
        return "node", f"{script}.cjs"
    build.require(build.place(".mjs", _as_es_module(source), "node", "--check"))
    return "node", f"{script}.mjs"


def _compile_with_loader(build: Build) -> tuple[str, ...]:
    """The harness is the project's kind of module, or a default export would arrive wrapped."""
    project, root, source = build.project, build.project.root, build.project.harness.source
    check = ("esbuild", "--log-level=error", "--outfile=/dev/null")
    forms = () if _ES_MODULES.search(root.text("package.json")) else (source, _as_function(source))
    is_common = any(not build.place(".cts", one, *check, "--format=cjs").failed for one in forms)
    if not is_common:
        build.require(build.place(".mts", _as_es_module(source), *check))
    tsx = dirname(build.fetched("tsx"))
    # The loader for CommonJS alone starts sooner, since it needs no second thread.
    texts = [source, *(root.text(name) for name in root.files if name.endswith(_COMPILED))]
    is_enough = is_common and not any(map(_LATE_IMPORT.search, texts))
    options = [f"--require {tsx}/cjs/index.cjs" if is_enough else f"--import {tsx}/loader.mjs"]
    configs = (folder.text(name) for folder in root.upward() for name in _TSCONFIGS)
    if is_common and any(map(_WANTS_METADATA.search, configs)):
        hook = build.write("node/decorators.cjs", _DECORATORS.read_text())
        options.append(f"--require {hook}" if is_enough else f"--import {hook}")
    # As a variable, they also reach an application that the harness starts.
    build.env["NODE_OPTIONS"] = " ".join(options)
    return "node", f"{project.inside / project.stem}{'.cts' if is_common else '.mts'}"


def _as_function(source: str) -> str:
    """Lets CommonJS `await` below its imports. Every line keeps its number."""
    at = max((found.end() for found in _IMPORT.finditer(source)), default=0)
    return f"{source[:at]};(async () => {{{source[at:].replace('export {}', '')}\n}})();"


def _as_es_module(source: str) -> str:
    """Declares the CommonJS names that it uses. Every line keeps its number."""
    declarations = "".join(
        f"const {name} = {value}; "
        for name, value in _COMMON_NAMES.items()
        if re.search(rf"\b{name}\b", source)
        and not re.search(rf"\b(?:const|let|var|function)\s+{name}\b", source)
    )
    return declarations + re.sub(r"\A#!", "//", source)


LANGUAGE = Language(
    (".js", ".cjs", ".mjs", ".ts"),
    _compile,
    sources=("javascript", "typescript"),
    manifests=("package.json",),
    prepare=_prepare,
    tools=_tools,
    advice=_ADVICE,
)
