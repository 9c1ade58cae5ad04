"""What is known of container images, and whether one needs to gain privileges as it runs."""

import re
from posixpath import basename

from codefix.recipes.containers.dockerfile import Dockerfile
from codefix.recipes.interface import UnsureError
from codefix.recipes.snapshot import Snapshot
from codefix.source.folders import Folder

# Official images that hold a system or a language, start nothing, and run as root.
RUNTIMES = re.compile(
    r"scratch|alpine|busybox|debian|ubuntu|node|python|golang|ruby|rust|openjdk|eclipse-temurin"
    r"|amazoncorretto|gcr\.io/distroless/[\w-]+|mcr\.microsoft\.com/dotnet/(aspnet|runtime|sdk)"
)
# Official images that only ever give privileges up, as with `gosu`.
_SERVERS = re.compile(
    r"postgres|mysql|mariadb|mongo|redis|valkey/valkey|memcached|rabbitmq|nginx|httpd|haproxy|php"
    r"|traefik|tomcat|maven|gradle|adminer|nginxinc/nginx-unprivileged|prom/prometheus"
    r"|grafana/grafana"
)
_PROGRAMS = r"sudo|doas|pkexec|ping|crontab|fusermount3?|sendmail|postdrop"
_MAKES_NAMESPACES = (
    r"chrom(e|ium)|firefox|playwright|unshare|nsenter|bwrap|bubblewrap|podman|buildah"
)
_GAINS_PRIVILEGES = re.compile(
    rf"(?<![\w-])({_PROGRAMS}|{_MAKES_NAMESPACES}|setcap|cron|postfix|sshd|su)(?![\w-])"
    r"|chmod +(-\w+ +)*([ugoa]*\+[rwx]*s|[2467]\d{3})"
)
_OTHER_PING = re.compile(r"(-cli|admin|mongo(sh)?|-diagnostics|https?:)[^\n;&|]{0,200}?\bping\b")
_IN_CODE = (  # a string that begins a command line
    rf"""["'`](/usr)?(/bin/)?((sudo|doas|pkexec)["'` ]|({_PROGRAMS})["', ]+[-%${{])"""
)
_CODE = (".py", ".js", ".mjs", ".cjs", ".ts", ".go", ".java", ".kt", ".rb", ".php", ".cs", ".rs")


def name_of(image: str) -> str:
    """`node` for `docker.io/library/node:22@sha256:…`."""
    name = re.sub(r":[^/]*$", "", image.partition("@")[0])
    return re.sub(r"^(docker\.io/|public\.ecr\.aws/docker/)?(library/)?", "", name)


def is_official(image: str) -> bool:
    return bool(RUNTIMES.fullmatch(name_of(image)) or _SERVERS.fullmatch(name_of(image)))


def require_no_gain(text: str, where: str) -> None:
    if found := _GAINS_PRIVILEGES.search(_OTHER_PING.sub("", text)):
        raise UnsureError(f"{where} has `{found[0]}`, which may need to gain privileges")


def require_no_gain_in_build(dockerfile: Dockerfile, target: str, context: Folder) -> None:
    """Reads the stage, the scripts that it names, and the code that is built into it."""
    stage = dockerfile.stage(target)
    if not is_official(stage.image):
        raise UnsureError(f"it is not known whether {name_of(stage.image)} uses setuid programs")
    require_no_gain(stage.text, dockerfile.path)
    require_no_gain_in_files(context, ".", stage.text)


def require_no_gain_in_files(folder: Folder, name: str, commands: str) -> None:
    """Reads the code in a file or folder, and those of its scripts that the commands name."""
    top, snapshot = folder / name, Snapshot.of(folder.tree)

    def within(paths: list[str]) -> list[str]:
        return [path for path in paths if top in (".", path) or path.startswith(f"{top}/")]

    for path in within(snapshot.matching("", (".sh",))):
        if basename(path) in commands:
            script = (snapshot.read(path) or b"").decode(errors="replace")
            require_no_gain(re.sub(r"(?m)^[ \t]*#.*", "", script), path)
    if paths := within(snapshot.matching(_IN_CODE, _CODE)):
        raise UnsureError(f"{paths[0]} may run a program that gains privileges")
