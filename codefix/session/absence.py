"""Explains reported code that the base lacks. Only what was once there can be said to have gone."""

import os
import re
from collections.abc import Iterator, Sequence
from itertools import groupby

from codefix.git.checkout import Checkout
from codefix.git.command import git
from codefix.source.locate import locate
from cypherfix_core.records.findings import Finding, Location

_SEPARATORS = re.compile(rb"[-_.]+")


def doubt(findings: Sequence[Finding], checkout: Checkout, branch: str) -> str | None:
    """Why their absence does not show that they were fixed, or None if it does."""
    for path, group in groupby(sorted(findings, key=_path), _path):
        unseen = list(group)
        for commit, content in _versions(checkout, path):
            seen = _present(unseen, content)
            if moved_to := _moved(seen, checkout, commit):
                return f"the reported code has moved from {path} to {moved_to}; scan {branch} again"
            if not (unseen := [one for one in unseen if one not in seen]):
                break
        if unknown := next(iter(unseen), None):
            what = unknown.package.name if unknown.package else "the reported code"
            lack = f"{path} does not have {what}" if path in checkout.paths else f"{path} is absent"
            return (
                f"on {branch}, {lack}, and its recent history shows no removal;"
                " the report may be of another branch or repository, or of generated files"
            )
    return None


def _versions(checkout: Checkout, path: str) -> Iterator[tuple[str, bytes]]:
    """Each commit that wrote the file, with what it wrote, the latest first."""
    options = ("--format=%H", "--no-patch", "--no-renames", "--diff-filter=AM")
    commits = git(checkout.root, "log", *options, "HEAD", "--", path) if path else b""
    for commit in commits.decode().split():
        yield commit, git(checkout.root, "cat-file", "-p", f"{commit}:{path}")


def _present(findings: Sequence[Finding], content: bytes) -> list[Finding]:
    located = {one.id for one in locate(findings, content)}
    return [one for one in findings if one.id in located and _names_its_package(one, content)]


def _names_its_package(finding: Finding, content: bytes) -> bool:
    if finding.package is None:
        return True
    artifact = finding.package.name.rpartition(":")[2]  # Maven writes the group apart
    name, text = (_SEPARATORS.sub(b"-", one.lower()) for one in (artifact.encode(), content))
    return bool(re.search(rb"(?<![\w-])%s(?![\w-])" % re.escape(name), text))


def _moved(findings: Sequence[Finding], checkout: Checkout, since: str) -> str | None:
    """A file that their file was renamed to, or that has gained their code, and that has it now."""
    for finding in findings:
        code = _place(finding).code.replace("\0", "")
        arguments = ("diff-tree", "-r", "-z", since, "HEAD")
        renames = git(checkout.root, *arguments, "--name-status", "-M", "--diff-filter=R")
        fields = os.fsdecode(renames).split("\0")[:-1]
        pairs = zip(fields[1::3], fields[2::3], strict=True)
        paths = [new for old, new in pairs if old == _path(finding)]
        if code and finding.package is None:
            gained = git(checkout.root, *arguments, "--name-only", f"-S{code}")
            paths += os.fsdecode(gained).split("\0")[:-1]
        for path in paths:
            if path != _path(finding) and _present([finding], checkout.read(path) or b""):
                return path
    return None


def _place(finding: Finding) -> Location:
    return finding.location or Location("")


def _path(finding: Finding) -> str:
    return _place(finding).path
