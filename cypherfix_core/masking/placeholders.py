"""Tells what may be a credential from what only stands where one would."""

import ipaddress
import re

_LONGEST_PLACEHOLDER = 300

_PLACEHOLDER = re.compile(
    r"""\W*+ | (?P<repeated>.)(?P=repeated)*+ | \d{1,3} | <.*> | \$\(.* | [:@$][a-z_]++ | \$\d
      | .*(?:\{[\w.\[\]'"()!:-]*+\}|\{\{|\$\{|%\(\w++\)|<%|\*\*\*|x{5}|\[masked\]|\.\.\.).*
      | (?:.*[\W_])?%[sdr](?:\W.*)?
      | (?=\D*+\Z)(?:.*[\W_])?(?:your|example|placeholder|dummy|sample|redacted|todo)(?:[\W_].*)?
      | (?=.*\s)(?:.*[.:?]|.*\b(?:password|token)s?\b.*)          # a sentence
      | https?://[\w.:-]++(?:/(?-i:[a-z_.-]){0,20}+\d?)*+
      | (?:(?:my|the|new|old|test|wrong|invalid|api|access)[_ -]?)?
        (?:pass(?:word|wd)?|pwd?|secret|token|key|secret[_ -]?key)
      | (?:change|replace)[_ -]?(?:me|it|this).*
      | none|null|nil|true|false|undefined|test|bearer""",
    re.VERBOSE | re.IGNORECASE,
)
# The name of a variable that holds the secret is not the secret.
_VARIABLE = re.compile(r"\$[A-Z_][A-Z0-9_]*+|%[A-Z_]++%|[A-Z]++(?:_[A-Z]++)++")


def can_be_credential(value: str) -> bool:
    """False for a match that opens nothing: a blank, a placeholder, a sentence, an address."""
    value = value.strip()
    if len(value) > _LONGEST_PLACEHOLDER:
        return True
    if len(value) < 3 or _PLACEHOLDER.fullmatch(value) or _VARIABLE.fullmatch(value):
        return False
    try:
        ipaddress.ip_address(value)
    except ValueError:
        return True
    return False
