"""Finds the values that are given to the names of secrets, whatever the syntax.

Each form of assignment is a pattern for what follows the name, and one for what precedes it.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

from cypherfix_core.masking.literals import GAP, NEW_LINE, STRING, Span, pieces
from cypherfix_core.masking.names import NameKind, kind_of, looks_random, name_endings, name_start

_LOOK_BACK = 160
_LONG_VALUE = 300


class _Form(NamedTuple):
    after: re.Pattern[str]
    before: re.Pattern[str] | None
    is_ambiguous: bool  # other things are written alike, so a plain word is not taken for a value


def _form(after: str, before: str = "", is_ambiguous: bool = False) -> _Form:
    """`before` ends with the name itself, or with `_NAME` where any will do."""
    flags = re.VERBOSE | re.IGNORECASE | re.MULTILINE
    preceding = re.compile(rf"(?:{before})\Z", flags) if before else None
    return _Form(re.compile(after, flags), preceding, is_ambiguous)


_NAME = r"[\w.:-]++"
_QUOTE = r"""\\?["'`]"""
_CLOSED = rf"(?:{_QUOTE})?[\])]?"  # config["password"]
_TYPE = r"""(?:[ ]?:[ ]?[\w.&'|?\[\]<> ]{1,40}(?==[^=>])|[ ]string|[ ]As[ ]String|\[\d*+\]
    |[ ]?\{[ ]?get;[\w; ]{0,20}\})"""
_SIGN = r"(?:[=!]==?|=>|<-|(?:\|\||\?\??|[:+])?=|:)"
_OR = r"(?:\|\||\?[?:]|\bor\b)"
_WRAPPER = rf"""(?:(?:new[ ]|[\w.:]{{0,30}}\b(?:from|of|encode|getBytes|b64decode|fromhex)\b
    |\[\]byte|bytes|str|string|SecretStr|Secret)[\w]{{0,20}}?\({GAP}|\({GAP}
    |ConvertTo-SecureString[ ](?:-String[ ])?)"""
_LOOKUP = r"""[\w.$:]{1,60}+(?:[(\[][^()\[\]\n]{1,80}+[)\]])?"""
_WORD = r"""(?P<value>[^\s"'`<=]\S*+)"""
_VALUE_KEY = r"""["']?(?:(?:parameter|default_?)?value|default)["']?"""
_COMMENT_OR_END = r"(?=[ \t]*+(?:$|\r|\#))"
_STARTS_LINE = r"\n[-+\s#]*+(?:\d++[\s:|]++)?"

_FORMS = (
    # password = "x", with any sign, type and wrapper; keys = ["x", "y"]
    _form(rf"{_CLOSED}{_TYPE}?[ \t]*+{_SIGN}[ \t]*+{_WRAPPER}?{STRING}"),
    _form(rf"{_CLOSED}{_TYPE}?[ \t]*+{_SIGN}{NEW_LINE}{STRING}(?![ \t]*+[:=])", is_ambiguous=True),
    _form(rf"(?<=s){_CLOSED}[ \t]*+{_SIGN}[ \t]*+(?P<list>\[){GAP}{STRING}", is_ambiguous=True),
    _form(rf"{_CLOSED}[ \t]*+{_SIGN}[ \t]*+%[qQ][({{\[](?P<value>[^\s)}}\[\]]{{1,200}}+)"),
    _form(
        r":[ ](?P<value>(?![A-Za-z_$]*+\d?[ ,}]|\d++[ ,}])[\w@!#%^*+/~-]{1,200}+)(?=[ ]?[,}])",
        rf"\w:[ ]\{{[^{{}}\n]*?{_NAME}",
        is_ambiguous=True,
    ),
    # A fallback: env.PASSWORD || "x"; password = env("P", "x"); ${PASSWORD:-x}
    _form(rf"{_CLOSED}{GAP}{_OR}{GAP}{STRING}"),
    _form(
        rf"""{_CLOSED}[ ]?(?:\.(?:orElse|getOrElse|unwrap_or|default|equals)\(|\|[ ]?default[ (]
        |(?<=\)[ ])\{{[ ]?){STRING}"""
    ),
    _form(
        rf"""{_CLOSED}{_TYPE}?[ \t]*+{_SIGN}[ \t]*+(?:{_LOOKUP}{GAP}{_OR}{GAP}
        |[\w.:]{{0,30}}(?:env|get|fetch|config|property)\w{{0,12}}\({GAP}["'][\w.:-]++["'],{GAP}
        |\w{{0,12}}Field\((?=default=))(?:default=)?{STRING}"""
    ),
    _form(r""":?[-=:](?P<value>[^\s${}"'?+][^${}\n]{0,200}+)\}""", rf"\$\{{{_NAME}"),
    # The argument after the name: getenv("PASSWORD", "x"); put("password", "x")
    _form(
        rf"{_QUOTE},{GAP}(?:default(?:_?value)?[ ]?[=:][ ]?)?{STRING}",
        rf"""(?:env|define|set|put|property|config|fetch|default|environ\.get)\w{{0,12}}
        \({GAP}{_QUOTE}(?=[\w.:-]*?(?:[._:-]|(?-i:[A-Z]))){_NAME}
        |(?:put|setProperty|setdefault)\({_QUOTE}{_NAME}""",
    ),
    _form(rf"(?:{_QUOTE})?,{GAP}{STRING}", rf"[({{]{GAP}(?:{_QUOTE}|:){_NAME}", is_ambiguous=True),
    _form(rf"{_QUOTE},{GAP}{STRING}", rf"{_QUOTE}--{_NAME}", is_ambiguous=True),
    # The name as a function: setPassword("x"); password "x"
    _form(rf"\({GAP}{STRING}", r"(?:\.|\b(?:set|with)_?\w*?)pass(?:word|phrase)"),
    _form(
        rf"\({GAP}{_WRAPPER}?{STRING}",
        r"(?<!\w)(?!get|read|load|fetch|find|delete|has|is|prompt|ask)\w++",
        is_ambiguous=True,
    ),
    _form(
        rf"[ \t]++{STRING}",
        rf"(?:{_STARTS_LINE}(?:\#?define[ ]++|@)?|\s--?|\b(?:with|encrypted|login)[ ]){_NAME}",
    ),
    # An element: <password>x</password>; <entry key="password">x</entry>; a property list
    _form(
        rf"""(?:[ ][^<>\n]{{0,80}}+)?>{GAP}(?:<value>)?(?:<!\[CDATA\[)?
        (?P<value>[^\s<>\]](?:[ ]?[^\s<>\]])*+)(?:\]\]>)?{GAP}</""",
        r"<(?-i:(?![A-Z]\w*?(?:Input|Field)))" + _NAME,
    ),
    _form(
        rf"""(?:["'][^<>\n]{{0,40}}+>|</(?:key|(?:param-)?name)>(?={GAP}<))
        (?:{GAP}<(?:string|(?:param-)?value)>)?(?P<value>[^\s<>]++)
        </(?:entry|string|prop|\w*-?value)""",
        rf"""(?:\b(?:key|name)=["']|<(?:key|(?:param-)?name)>){_NAME}""",
        is_ambiguous=True,
    ),
    # A name and a value side by side: Kubernetes, web.config, Terraform, a command's option
    _form(
        rf"""(?:{_QUOTE})?[ ]?[,{{]?(?:{GAP}(?:type|description|sensitive|help)[ ]*+[=:]
        (?:"[^"\n]{{0,200}}+"|[ ]*+[^\s"][^\n,]{{0,200}}?|[ ]++"[^"\n]{{0,200}}+"),?){{0,3}}
        (?:{GAP}|[ \t]++){_VALUE_KEY}[ \t]*+[=:][ \t]*+{STRING}""",
        rf"""(?:(?:name|key)["']?[ \t]*+[=:][ \t]*+|variable[ ]|\({GAP})(?:{_QUOTE})?{_NAME}""",
    ),
    _form(
        rf"""["']?{NEW_LINE}{_VALUE_KEY}:[ \t]++(?![|>*&!]){_WORD}{_COMMENT_OR_END}""",
        rf"""(?:name|key):[ \t]++["']?{_NAME}""",
    ),
    # Only a space between them: a Dockerfile, .netrc, a server's configuration
    _form(
        rf"[ \t]++{_WORD}(?:{_COMMENT_OR_END}|(?=[ ](?:login|account|machine)[ ]))",
        rf"""{_STARTS_LINE}(?:(?-i:ENV|SetEnv|setenv|setx|set[ ]-\w++)[ ]++{_NAME}
        |requirepass|masterauth
        |(?:(?:machine[ ]\S++|default|login[ ]\S++)\s++){{1,2}}password)""",
    ),
    _form(
        rf"[ \t]++(?P<value>[\w@!#%^*+/~-][^\s;(),]*+);?{_COMMENT_OR_END}",
        rf"{_STARTS_LINE}(?<![#][ ]){_NAME}",
        is_ambiguous=True,
    ),
)
_BLOCK = re.compile(
    rf"""["']?(?::[ ]++[|>][-+]?|[ ]?=[ ]?(?:[br]?\"\"\"|'''|`|<<[-~]?['"]?\w++['"]?))
    (?={NEW_LINE})""",
    re.VERBOSE,
)
_BLOCK_LINE = re.compile(
    rf"""{NEW_LINE}(?P<value>[^\s"'`]++)(?<!:)(?=["'`;]*+[ \t]*+(?:\r?\n|\Z))"""
)
_BARE = re.compile(
    rf"""(?P<sign>=|[ \t]++[:?]?=[ \t]*+|=[ \t]++|:[ \t]++|[ ])
    (?P<value>[^\s"'`=&;](?:[^\s"'`&;<]|<(?!/)|[&;](?=[^\s"'`])(?![\w. -]{{1,40}}=|quot;))*+)
    (?P<last>{_COMMENT_OR_END})?""",
    re.VERBOSE | re.MULTILINE,
)
_LINE_OF_ITS_OWN = re.compile(rf"{_STARTS_LINE}(?:- |//\S*:)?\Z")
_PARAMETER = re.compile(r"""(?:[?&;"']|--[\w-]++=|\b(?:host|user|dbname|port)=\S++ )\Z""")
_CODE = re.compile(
    r"""[\w.$:>?-]*+[(\[{].* | .*[,:)\]}\\] | [*!|>].* | \$?[A-Za-z_]\w*+(?:(?:\??\.|->|::)\w++)++!?
      | str|bytes|int|bool|string|text|any|object|unknown|number|boolean|required|optional""",
    re.VERBOSE,
)
_IDENTIFIER = re.compile(r"[A-Za-z]*+\d?_\w*+|[a-z]*+(?:[A-Z][a-z]++)++|[A-Z]++")
_NAMED_LIKE_A_SECRET = re.compile(r"(?i:pass|pw|token|secret|key|hash)[A-Za-z]*+\d?\Z")


def assigned(text: str) -> Iterator[Span]:
    done = 0  # a long value is read once, however many names it holds
    for ending in name_endings(text):
        if ending.start() < done or not (kind := kind_of(text, ending)):
            continue
        end = ending.end()
        lead = "\n" * (end < _LOOK_BACK) + text[max(0, end - _LOOK_BACK) : end]
        for form in _FORMS:
            if (found := form.after.match(text, end)) and _fits(form, found, kind, lead):
                if "quote" in form.after.groupindex:
                    yield from pieces(found, "list" in form.after.groupindex)
                else:
                    yield found.span("value")
        if block := _BLOCK.match(text, end):
            yield from _block(text, block.end(), kind)
        elif bare := _BARE.match(text, end):
            name = text[name_start(text, ending) : end]
            if kind.admits(bare["value"]) and _is_setting(bare, name, lead[: -len(name)]):
                yield bare.span("value")
            done = bare.end() if len(bare["value"]) > _LONG_VALUE else done


def is_code(value: str) -> bool:
    return bool(_CODE.fullmatch(value) or _IDENTIFIER.fullmatch(value))


def _fits(form: _Form, found: re.Match[str], kind: NameKind, lead: str) -> bool:
    value = found["value"]
    if not kind.admits(value) or (form.is_ambiguous and not looks_random(value)):
        return False
    if lead[-3:].lower() == "pwd" and value.startswith("/"):
        return False
    return not form.before or bool(form.before.search(lead))


def _block(text: str, start: int, kind: NameKind) -> Iterator[Span]:
    """The lines of a YAML block, a long string or a here-document, while each is one word."""
    is_first = True
    while line := _BLOCK_LINE.match(text, start):
        value = line["value"]
        if not (kind if is_first else NameKind.PASSWORD).admits(value) or re.fullmatch(
            "EO.", value
        ):
            return
        yield line.span("value")
        start, is_first = line.end(), False


def _is_setting(bare: re.Match[str], name: str, before: str) -> bool:
    """Whether a value without quotes is text (.env, YAML, INI, a URL) and not an expression."""
    value, sign = bare["value"], bare["sign"]
    is_option = name.startswith("-") and before[-1:] in (" ", "\t")
    if name.lower().endswith("pwd") and value.startswith("/"):
        return False
    if sign == " ":
        return is_option and value[0] != "-" and looks_random(value)
    if sign == "=" and (is_option or _PARAMETER.search(before)):
        return value[0] != "-"
    if _CODE.fullmatch(value):
        return False
    is_line = bare["last"] is not None and bool(_LINE_OF_ITS_OWN.search(before))
    is_variable = bool(_NAMED_LIKE_A_SECRET.search(value[-20:]))
    if sign == "=" and name.lstrip("-").isupper():
        return not (value.isupper() and _IDENTIFIER.fullmatch(value)) or looks_random(value)
    if _IDENTIFIER.fullmatch(value):
        # No variable is named so: `db-password`, `app.db.password`, or YAML's `DB_PASSWORD:`.
        is_config = name.count(".") > 1 or "-" in name.lstrip("-") or name.isupper()
        return is_line and is_config and not is_variable and sign.strip() in (":", sign)
    if sign.strip() == ":":
        return is_line or ("-" in name and looks_random(value))
    if sign == "=" and name.count(".") > 1:
        return is_line and not is_variable
    return is_line and not value.isalpha() and not (is_variable and value.isidentifier())
