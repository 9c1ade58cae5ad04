"""Writes up a weakness in the application's own code."""

import re
from collections.abc import Iterable, Sequence

from cypherfix_core.prose import listed, sentences
from cypherfix_core.records.findings import Finding
from cypherfix_core.records.remediations import Complexity, RemediationType
from cypherfix_core.weaknesses import Weakness
from triage.advice import ADVICE, WITHOUT_A_SHELL, Advice
from triage.grouping.families import FAMILIES
from triage.grouping.hosts import SITE
from triage.grouping.keys import Key, problem_of
from triage.writeups.parts import WriteUp, assets, given, lead_of, name_of, tools

_STARTS_A_PROGRAM = re.compile(
    r"\b(subprocess\.(run|call|check_call|check_output|Popen)|os\.(exec|spawn)[lv]p?e?"
    r"|exec\.Command(Context)?|(execFile|spawn)(Sync)?|ProcessBuilder)\("
)
_SHELL = re.compile(
    r"shell(?!\s*[=:]\s*false)|\b[BS]60[245]\b|\*\*\w"  # options that are unpacked may ask for one
    r"""|["'`/]((ba|da|z|k)?sh|pwsh|cmd(\.exe)?|-l?c|/c)["'` ]""",
    re.IGNORECASE,
)
_LONGEST_NAME = 72
_PREAMBLE = re.compile(r"^(Detected|Found) (an? |the )?")
_WORDY_RULE = re.compile(r"(?:detect-)?([a-z][a-z0-9]+(?:[-_][a-z0-9]+)+|(?<=-)[a-z]+)")
_ACRONYMS = "API AWS CORS CRLF CSRF gRPC HTML HTTP JWT LDAP NoSQL ReDoS SQL SSL TLS URL XML XPath"
_SPELLING = {word.lower(): word for word in _ACRONYMS.split()}


def in_file(key: Key, findings: Sequence[Finding]) -> WriteUp:
    lead = next((f for f in findings if problem_of(f) == key.subject[-1]), findings[0])
    advice, parts = _advice(lead, findings), ""
    if (family := key.subject[-1]) in FAMILIES:
        names = sorted({_advice(one, findings).name for one in _one_of_each(findings)})
        if len(names) > 1 or lead.weakness not in ADVICE:
            advice, parts = ADVICE[family], f"Found: {'; '.join(names)}."
    elif lead.weakness == Weakness.SHELL_INJECTION and all(map(_has_no_shell, findings)):
        advice = WITHOUT_A_SHELL
    lines = sorted({f.location.line for f in findings if f.location and f.location.line})
    at = f" at line{'s' * (len(lines) > 1)} {listed(lines)}" if lines else ""
    return WriteUp(
        advice.name + (f" in {lead.location.path}" if lead.location else ""),
        sentences(advice.risk, parts, f"Reported by {tools(findings)}{at}."),
        advice.fix,
        RemediationType.CODE_FIX,
        advice.category,
        advice.complexity,
    )


def _one_of_each(findings: Sequence[Finding]) -> Iterable[Finding]:
    return {problem_of(one): one for one in findings}.values()


def _has_no_shell(finding: Finding) -> bool:
    code = f"{finding.evidence} {finding.location.code if finding.location else ''}"
    return bool(_STARTS_A_PROGRAM.search(code)) and not _SHELL.search(f"{finding.rule} {code}")


def at_endpoint(key: Key, findings: Sequence[Finding]) -> WriteUp:
    lead = lead_of(key, findings)
    advice, places = _advice(lead, findings), listed(assets(findings))
    where = f" at {lead.assets[0].name}" if lead.assets else ""
    if key.subject[0] == SITE and len(findings) > 1:
        where = f" at {len(findings)} addresses on {key.subject[-1]}"
    return WriteUp(
        advice.name + where,
        sentences(advice.risk, f"Seen in the running application by {tools(findings)}."),
        sentences(places and f"Start from the code that answers {places}.", advice.fix),
        RemediationType.CODE_FIX,
        advice.category,
        advice.complexity,
    )


def _advice(lead: Finding, findings: Sequence[Finding]) -> Advice:
    """Ours for a weakness that we know, else the scanner's own words."""
    return ADVICE.get(lead.weakness) or Advice(
        _name(lead, findings),
        "vulnerability",
        Complexity.MEDIUM,
        lead.description or lead.title,
        given(findings)
        or f"Remove the cause at each place; {lead.tool} documents it as {lead.rule}.",
    )


def _name(lead: Finding, findings: Sequence[Finding]) -> str:
    """The scanner's title if it is short and true of every place, else its rule's name in words."""
    title = name_of(lead)
    clause = title if len(title) <= _LONGEST_NAME else title.partition(": ")[0]
    titles = {name_of(one) for one in findings if one.rule == lead.rule}
    is_apt = len(clause) <= _LONGEST_NAME and title != lead.rule and len(titles) == 1
    words = _WORDY_RULE.fullmatch(re.split("[./]", lead.rule)[-1])
    if words and not is_apt:
        clause = " ".join(_SPELLING.get(word, word) for word in re.split("[-_]", words[1]))
    name = _PREAMBLE.sub("", clause)
    return name[0].upper() + name[1:] if re.match(r"[a-z-]+( |$)", name) else name
