"""The oracles, and which of them bear on a finding."""

import re

from codefix.gate.attack.interface import Oracle
from codefix.gate.attack.oracles import (
    archives,
    deserialization,
    evaluation,
    headers,
    logs,
    paths,
    redirects,
    regexes,
    shell,
    sql,
    ssrf,
    templates,
    xss,
    xxe,
    yaml_tags,
)
from cypherfix_core.records.findings import Finding
from cypherfix_core.weaknesses import Weakness

_CODE = (evaluation.ORACLE, templates.ORACLE)
_FILES = (paths.ORACLE, archives.BASE64_ORACLE)
_OBJECTS = (deserialization.ORACLE, yaml_tags.ORACLE)

_BY_WEAKNESS: dict[str, tuple[Oracle, ...]] = {
    Weakness.SHELL_INJECTION: (shell.ORACLE,),
    Weakness.EVAL: (evaluation.ORACLE,),
    Weakness.UNSAFE_DESERIALIZATION: _OBJECTS,
    Weakness.UNSAFE_YAML: (yaml_tags.ORACLE,),
    Weakness.PATH_TRAVERSAL: _FILES,
    Weakness.XXE: (xxe.ORACLE,),
    Weakness.SQL_INJECTION: (sql.ORACLE,),
    Weakness.XSS: (xss.ORACLE,),
    Weakness.AUTOESCAPE_OFF: (xss.ORACLE,),
    Weakness.SSRF: (ssrf.ORACLE,),
    Weakness.OPEN_REDIRECT: (redirects.ORACLE,),
    "bandit:B310": (ssrf.ORACLE,),
    "bandit:B601": (shell.ORACLE,),
    "gosec:G107": (ssrf.ORACLE,),
}
_WITHOUT_ORACLE = frozenset(Weakness).difference(_BY_WEAKNESS)

_CWE_NUMBERS: dict[tuple[int, ...], tuple[Oracle, ...]] = {
    (77, 78): (shell.ORACLE,),
    (94, 96, 917): _CODE,
    (95,): (evaluation.ORACLE,),
    (1336,): (templates.ORACLE,),
    (502,): _OBJECTS,
    (22, 23, 24, 29, 35, 36, 59, 73): _FILES,
    (611, 827): (xxe.ORACLE,),
    (89, 564): (sql.ORACLE,),
    (79, 80, 83, 87): (xss.ORACLE,),
    (918,): (ssrf.ORACLE,),
    (601,): (redirects.ORACLE,),
    (117,): (logs.ORACLE,),
    (113,): (headers.ORACLE,),
    (93,): (logs.ORACLE, headers.ORACLE),
    (1333,): (regexes.ORACLE,),
}
_BY_CWE = {f"CWE-{n}": oracles for numbers, oracles in _CWE_NUMBERS.items() for n in numbers}

_REGEX = "(regexp?|regular expression)"
# Whole words in a rule's name or a title, for findings whose CWE is vague or missing.
_BY_WORDS = {
    "(?<!no )sql injection|sqli": sql.ORACLE,
    "(command|shell) injection": shell.ORACLE,
    "eval|code injection": evaluation.ORACLE,
    "ssti|template (injection|string)": templates.ORACLE,
    "pickle|deseriali[sz]ation": deserialization.ORACLE,
    "(py|snake)?yaml (load|constructor)|unsafe yaml": yaml_tags.ORACLE,
    "(path|directory) traversal|local file inclusion|lfi": paths.ORACLE,
    "(zip|tar) ?slip|extractall": archives.ORACLE,
    "xxe|external entit(y|ies)": xxe.ORACLE,
    "xss|cross site scripting": xss.ORACLE,
    "ssrf|server side request forgery": ssrf.ORACLE,
    "(open|unvalidated) redirect(ion)?": redirects.ORACLE,
    "log (injection|forging)|crlf injection logs": logs.ORACLE,
    "(header|crlf) injection|response splitting": headers.ORACLE,
    f"redos|backtracking|{_REGEX} (injection|dos|denial)": regexes.ORACLE,
    f"(unsafe|inefficient|polynomial|slow|non literal) {_REGEX}": regexes.ORACLE,
}

_VAGUE_CWES = frozenset({"CWE-20", "CWE-74", "CWE-400"})
_ARCHIVE = re.compile(r"zip|\btar(?!get)|untar|archive|extract|unpack|\b[BS]202\b", re.IGNORECASE)


def oracles_for(finding: Finding) -> tuple[Oracle, ...]:
    """Those of its weakness, else of its CWEs, else of the words in its rule and title."""
    if _is_beyond_payloads(finding):
        return ()
    place = f"{finding.location.path} {finding.location.code}" if finding.location else ""
    name, details = f"{finding.rule} {finding.title}", f"{finding.description} {place}"
    cwes = [cwe.upper() for cwe in finding.cwes]
    by_cwe = [oracle for cwe in cwes for oracle in _BY_CWE.get(cwe, ())]
    by_name = _named_in(name)
    found = [*(_BY_WEAKNESS.get(finding.weakness) or by_cwe or by_name)]
    if not found and _VAGUE_CWES.intersection(cwes):
        found = _named_in(details)
    # Scanners file templates under `eval` or XSS, and archives under paths.
    if found and templates.ORACLE in (*by_cwe, *by_name):
        found.append(templates.ORACLE)
    if _ARCHIVE.search(f"{name} {details}"):
        found = [archives.ORACLE if each is archives.BASE64_ORACLE else each for each in found]
    return tuple(dict.fromkeys(found))


def _is_beyond_payloads(finding: Finding) -> bool:
    """Whether its CWE or its title would suggest payloads that say nothing of its fix."""
    return (
        bool(finding.package)
        or finding.weakness in _WITHOUT_ORACLE  # Bandit files debug mode under code injection
        or finding.weakness.startswith("missing-header:")  # such as X-XSS-Protection
        # Entities that expand without end outlast a fix for external ones.
        or ("CWE-776" in finding.cwes and "CWE-611" not in finding.cwes)
    )


def _named_in(text: str) -> list[Oracle]:
    words = re.sub(r"[\W_]+", " ", text).lower()
    return [oracle for name, oracle in _BY_WORDS.items() if re.search(rf"\b({name})\b", words)]
