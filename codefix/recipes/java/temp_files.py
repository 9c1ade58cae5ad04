"""Create a temporary file that only its owner can read."""

import re

from tree_sitter import Node

from codefix.recipes.interface import UnsureError
from codefix.recipes.java.names import call_on, call_with, method
from codefix.recipes.java.source import JavaSource, check_uncommented, is_logged, is_null_test
from codefix.recipes.java.strings import constant_text
from codefix.recipes.rewriting import Rewrite, Rewriter
from codefix.recipes.syntax import arguments, field, line, text
from cypherfix_core.records.findings import Severity
from cypherfix_core.weaknesses import Weakness

_FILES = "java.nio.file.Files"
# `File` drops the folders of a prefix, where `Files` refuses them.
_PLAIN_NAME = re.compile(r'"[^"/\\]*"|null|UUID\.randomUUID\(\)\.toString\(\)')
_OPENERS = {"FileInputStream", "FileOutputStream", "FileReader", "FileWriter", "PrintWriter"}
_OPENERS |= {"PrintStream", "RandomAccessFile"}
_OWN_METHODS = {"delete", "deleteOnExit", "exists", "length", "getName", "isFile", "lastModified"}
_PATH_METHODS = re.compile(r"(write|read|new|delete)\w*|lines|size|exists")


def _find(source: JavaSource) -> list[Node]:
    """One in a folder of the program's choice is as private as that folder."""
    calls = source.names.static_calls("java.io.File", "createTempFile")
    return [call for call in calls if list(map(text, arguments(call)[2:])) in ([], ["null"])]


def _rewrite(source: JavaSource, call: Node) -> Rewrite:
    if source.build.is_before(7) or source.build.is_android:
        raise UnsureError("the project builds for a platform that may lack `java.nio.file`")
    check_uncommented(call)
    parts = arguments(call)[:2]
    created = f"{source.name_for(_FILES)}.createTempFile({', '.join(map(text, parts))}).toFile()"
    return Rewrite([source.replace(call, created)], [_FILES], doubt=_doubt(source, call, parts))


def _doubt(source: JavaSource, call: Node, parts: list[Node]) -> str:
    names = source.names
    for part in parts:
        constant = constant_text(names, part)
        if not _PLAIN_NAME.fullmatch(text(part) if constant is None else f'"{constant}"'):
            return f"`{text(part)}` may hold a slash, which `Files.createTempFile` refuses"
    try:
        uses = names.reads(source.local(call, "file"))
    except UnsureError as reason:
        return f"{reason}, and may be meant for another user to read"
    if other := next((use for use in uses if not _stays_here(source, use)), None):
        return f"line {line(other)} passes the file on, and now only its owner could read it"
    return ""


def _stays_here(source: JavaSource, use: Node) -> bool:
    if call := call_on(use):
        taker = call_with(call)
        if method(call) == "toPath" and taker and text(field(taker, "object")) == "Files":
            return bool(_PATH_METHODS.fullmatch(method(taker)))
        return method(call) in _OWN_METHODS or (method(call).startswith("get") and is_logged(call))
    is_opened = source.names.is_a(call_with(use), *(f"java.io.{one}" for one in _OPENERS))
    return is_opened or is_null_test(use) or is_logged(use)


RECIPE = Rewriter(
    source=JavaSource,
    weakness=Weakness.INSECURE_TEMP_FILE,
    looks_for="call to `File.createTempFile` in the shared folder",
    mentions=r"createTempFile",
    find=_find,
    rewrite=_rewrite,
    keeps_behaviour=True,
    severity=Severity.LOW,
    summary="Created the temporary file with `Files.createTempFile`: only its owner can read it.",
)
