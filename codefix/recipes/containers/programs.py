"""Reads the program that an image starts, to show that it writes no file and starts no other."""

import json
import re
from contextlib import suppress

from msgspec import Struct

from codefix.recipes.containers.dockerfile import Stage
from codefix.recipes.containers.images import name_of
from codefix.recipes.interface import UnsureError
from codefix.source.folders import Folder
from cypherfix_core.file_roles import is_shipped


class _Runtime(Struct, frozen=True):
    command: str  # that starts a program of it, and nothing else
    code: tuple[str, ...]  # the endings of its source files
    settings: tuple[str, ...]  # and of its manifests and configuration
    needs_root: str  # in either: what writes files or starts programs


_EVERYWHERE = r"(?i:sqlite)|docker\.sock|/var/(log|lib|run)\b|/root/|/etc/(ssl/private|letsencrypt)"
_RUNTIMES = (
    _Runtime(
        r"node( --?[\w=-]+)* [\w./-]+( [\w./=-]+)*",
        (".js", ".cjs", ".mjs", ".ts"),
        ("package.json",),
        r"\b(writeFile|appendFile|mkdir|rename|unlink|copyFile|rm|open|outputFile)Sync\b"
        r"|\b(writeFile|appendFile|mkdir|unlink|copyFile|createWriteStream|outputFile|ensureDir)\b"
        r"|\bfs\w*\.(promises\.)?(open|rename|rm|cp|chmod)\b|\.(toFile|mv)\(|child_process"
        r"|transports\.File|[\"'](multer|formidable|express-fileupload|fs-extra|execa|shelljs|nedb"
        r"|lowdb|level|log4js|pm2|next|nuxt|@?prisma[\w/]*|puppeteer|playwright|[\w-]*-rotate-file"
        r"|rotating-file-stream|session-file-store|node-persist|[\w-]*(sass|less)-middleware)[\"']",
    ),
    _Runtime(
        r"(python[\d.]* (?!manage)[\w./-]+\.py|(python[\d.]* -m )?(gunicorn|uvicorn|flask run))"
        r"( (?!--(pid|[\w-]*log-?file (?!-)))[\w./:=,-]+)*",
        (".py",),
        ("requirements.txt", "pyproject.toml", "Pipfile"),
        r"\bopen\([^\n]*[\"'][rbt]*[wax+][bt+]*[\"']|\.(write_text|write_bytes|save|savefig|touch)\("
        r"|\.to_(csv|excel|pickle|parquet)\(|\b(mkdir|makedirs|shutil|subprocess|shelve|FileField)\b"
        r"|\bos\.(system|popen|remove|rename|unlink|open)|FileHandler|filename=|expanduser|\.home\("
        r"|(?i:\b(flask.session|diskcache|nltk|transformers|matplotlib|selenium|playwright|scapy)\b)",
    ),
    _Runtime(
        r"java( -[\w:.=+/-]+)* (-jar|-cp \S+) [\w./-]+( --[\w.=-]+)*",
        (".java", ".kt"),
        (".xml", ".gradle", ".gradle.kts", ".properties", "application.yml", "application.yaml"),
        r"File(OutputStream|Writer|Appender|Handler|Utils)|RandomAccessFile|ProcessBuilder|<File\b"
        r"|RollingFile|\bFiles\.(write|create|copy|move|delete|new[BO])|\.(mkdirs?|transferTo|exec)\("
        r"|createNewFile|logging\.(file|path)|(?m:^\s+file:)|jdbc:(h2|hsqldb|derby):(?!mem)",
    ),
    _Runtime(
        r"\.?/[\w./-]+(?<!\.sh)( [\w./:=-]+)*",
        (".go",),
        ("go.mod",),
        r"\b(os|ioutil)\.(Create|OpenFile|WriteFile|Mkdir|Remove|Rename|Chown|UserHomeDir)|os/exec"
        r"|SaveUploadedFile|\b(b?bolt|badger|leveldb|pebble|lumberjack|autocert|certmagic|icmp)\b",
    ),
)


def require_no_need_of_root(stage: Stage, context: Folder) -> None:
    """`context` is the folder that the image is built from."""
    command = _command(stage, context)
    runtime = next((one for one in _RUNTIMES if re.fullmatch(one.command, command)), None)
    shipped = list(filter(is_shipped, context.files))
    is_ours = runtime and any(name.endswith(runtime.code) for name in shipped)
    if not runtime or not is_ours or _is_script(command, context):
        raise UnsureError(f"it is not known what `{command[:60]}` writes or starts")
    pattern = re.compile(f"{runtime.needs_root}|{_EVERYWHERE}")
    for name in shipped:
        is_read = name.endswith(runtime.code + runtime.settings)
        if is_read and (found := pattern.search(context.text(name))):
            what = found[0].strip()[:30]
            raise UnsureError(f"{context / name} has `{what}`, so it may write where only root can")


def _command(stage: Stage, context: Folder) -> str:
    """With `npm start` followed to its script."""
    given = filter(None, (stage.last("ENTRYPOINT"), stage.last("CMD")))
    command = stage.expanded(" ".join(word for one in given for word in one.words))
    command = command.removeprefix("exec ")
    if re.match(r"gcr\.io/distroless/nodejs", name_of(stage.image)) and not stage.last(
        "ENTRYPOINT"
    ):
        return f"node {command}"
    if found := re.fullmatch(r"(?:npm|yarn) (?:run )?([\w:-]+)", command):
        with suppress(ValueError, LookupError, TypeError):
            scripts = json.loads(context.text("package.json"))["scripts"]
            if f"pre{found[1]}" not in scripts:
                return str(scripts[found[1]])
    return command


def _is_script(command: str, context: Folder) -> bool:
    """A program that is started by its path is the compiled one, unless the repository holds it."""
    program = command.split()[0]
    name = program.rpartition("/")[2]
    is_held = any(one.rpartition("/")[2] == name for one in context.files)
    return "/" in program and (is_held or name in ("sh", "bash", "ash", "env", "tini", "dumb-init"))
