"""Writes a remediation's title, description and solution from its findings."""

from collections.abc import Callable, Sequence

from cypherfix_core.records.findings import Finding, Kind
from triage.grouping.keys import Key
from triage.writeups import code, hosts, packages, secrets
from triage.writeups.parts import WriteUp

_WRITERS: dict[Kind, Callable[[Key, Sequence[Finding]], WriteUp]] = {
    Kind.CODE: code.in_file,
    Kind.ENDPOINT: code.at_endpoint,
    Kind.DEPENDENCY: packages.dependency,
    Kind.IMAGE: packages.image,
    Kind.SECRET: secrets.secret,
    Kind.TECHNOLOGY: hosts.technology,
    Kind.CONFIGURATION: hosts.configuration,
    Kind.CERTIFICATE: hosts.certificate,
    Kind.HOST: hosts.host,
}


def write_up(key: Key, findings: Sequence[Finding]) -> WriteUp:
    """The findings are those of one remediation, the worst first."""
    return _WRITERS[key.kind](key, findings)
