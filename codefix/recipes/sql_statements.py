"""Reads an SQL statement built in any language, and finds the values that can be parameters."""

import re
from collections.abc import Iterator, Sequence
from itertools import accumulate, pairwise
from typing import Generic

from msgspec import Struct

from codefix.recipes.interface import UnsureError
from codefix.recipes.parts import V, Value, characters, merged

_HOLE = "\ue000"  # the statement is read with this character in the place of each value

_TOKEN = re.compile(
    rf"""(?P<space>\s+)
    |(?P<comment>--[^\n]*|\#[^\n]*|/\*.*?\*/)
    |(?P<quoted>'(?:[^']|'')*'|"(?:[^"]|"")*"|`[^`]*`)
    |(?P<placeholder>\?[?\d]*|\$\w+|@p\d+|%s|%\(\w+\)s|(?<![:\w]):\w+)
    |(?P<word>[\w.@{_HOLE}]+)
    |(?P<sign><>|!=|<=|>=|==|\|\||::|.)""",
    re.VERBOSE | re.DOTALL,
)
_STATEMENTS = {"SELECT", "INSERT", "UPDATE", "DELETE", "REPLACE", "WITH"}
_CLAUSES = {"SELECT", "FROM", "JOIN", "INTO", "UPDATE", "SET", "WHERE", "ON", "HAVING", "VALUES"}
_CLAUSES |= {"BY", "LIMIT", "OFFSET", "RETURNING", "USING"}
_COMPARISONS = {"=", "==", "<>", "!=", "<", ">", "<=", ">=", "LIKE", "ILIKE", "BETWEEN"}
_BEFORE_TEXT = {"GLOB", "REGEXP", "MATCH", "||", "THEN", "ELSE", "WHEN"}
_ARITHMETIC = {"+", "-", "*", "/"}
_SHAPE = re.compile(
    r"\s*(select\s.*\bfrom\s|insert\s+(\w+\s+){0,2}into\s|replace\s+into\s|delete\s+from\s"
    r"|update\s+\S+\s+set\s|with\s+\S+\s+as\s*\()",
    re.IGNORECASE | re.DOTALL,
)
_UNTYPED = re.compile(r"(?i)\b(concat(_ws)?|format|to_jsonb?|jsonb?_build_\w+|row)\(|\(\s+IS\b")
_NAME = re.compile(r"[^\W\d][\w.]*|[`\"].*")


class Slot(Struct, Generic[V], frozen=True):
    """What one placeholder replaces."""

    start: int  # in characters, of which each value takes one
    end: int
    parts: list[str | V]  # what to bind, without SQL's quoting
    quote: str
    is_count: bool  # of LIMIT or OFFSET
    must_be_number: bool  # as text, it would give other rows
    position: int  # among the placeholders that the statement already has

    @property
    def value(self) -> V:
        return next(part for part in self.parts if not isinstance(part, str))


class Statement(Struct, Generic[V], frozen=True):
    parts: Sequence[str | V]
    slots: list[Slot[V]]
    placeholders: list[str]  # those that it already has
    rest: str  # its text apart from both

    def marks(self, first: str, *, anywhere: bool = False) -> list[str]:
        """A placeholder for each slot, in the style of the first: `?`, `%s`, `$1` or the like.

        Some drivers replace a placeholder `anywhere`, even inside quotes and comments.
        """
        sign = first.removesuffix("1")
        style = re.escape(sign) + (r"\d+" if sign != first else "")
        if not all(re.fullmatch(style, one) for one in self.placeholders):
            raise UnsureError(f"the statement has placeholders that are not written like `{first}`")
        if anywhere and sign in self.rest:
            raise UnsureError(f"the driver would take the `{sign}` in a text for a placeholder")
        if sign == first:
            return [sign] * len(self.slots)
        taken = max((int(one.removeprefix(sign)) for one in self.placeholders), default=0)
        return [f"{sign}{taken + number}" for number in range(1, len(self.slots) + 1)]

    def check_types(self) -> None:
        """Raises `UnsureError` where PostgreSQL may be unable to work out a parameter's type."""
        if found := _UNTYPED.search(self.rest):
            raise UnsureError(f"PostgreSQL cannot tell a parameter's type by `{found[0]}`; cast it")

    def bound(self, marks: Sequence[str]) -> list[str]:
        """The new text of each part, once these placeholders stand in the slots."""
        text = _text(self.parts)
        new = list(text)
        for slot, mark in zip(self.slots, marks, strict=True):
            beside = text[slot.start - 1] + text[slot.end : slot.end + 1]
            touches = r"[\w:]" if mark.startswith(":") else r"\w"
            if mark != "?" and re.search(touches, beside):
                raise UnsureError(
                    f"a placeholder for `{slot.value.code}` would touch a word or a `::` cast, "
                    "and not be bound; put it in brackets"
                )
            new[slot.start : slot.end] = [mark] + [""] * (slot.end - slot.start - 1)
        ends = accumulate((len(_text([part])) for part in self.parts), initial=0)
        return ["".join(new[start:end]) for start, end in pairwise(ends)]


class _Context(Struct, frozen=True):
    """Where a token stands."""

    before: str
    after: str
    clause: str
    opener: str  # the word ahead of the innermost open bracket
    is_upper_bound: bool  # it follows the AND of a BETWEEN
    is_about_column: bool  # the latest comparison has a lone column on its left


def looks_like_sql(parts: Sequence[str | Value]) -> bool:
    return bool(_SHAPE.match(_text(parts)))


def is_plain_number(text: str) -> bool:
    """Whether a text means the same bound as it did outside quotes, unlike `NULL` or `now()`."""
    return bool(re.fullmatch(r"-?\d+(\.\d+)?", text))


def read(parts: Sequence[str | V], *, double_quotes_text: bool = False) -> Statement[V]:
    """Raises `UnsureError` unless every value can be bound. Some databases read "..." as text."""
    text, units = _text(parts), characters(parts)
    every = list(_TOKEN.finditer(text))
    tokens = [token for token in every if token.lastgroup not in ("space", "comment")]
    if _HOLE not in text:
        raise UnsureError("the statement holds no values, so nothing can be injected; dismiss it")
    if any(isinstance(part, str) and _HOLE in part for part in parts):
        raise UnsureError("the statement holds private-use characters")
    if any(token["comment"] and _HOLE in token[0] for token in every):
        raise UnsureError("a value is put into an SQL comment, where no parameter can go")
    _check_shape([token[0].upper() for token in tokens])
    slots, placeholders = list[Slot[V]](), list[str]()
    for token, context in zip(tokens, _contexts(tokens), strict=True):
        if token["placeholder"]:
            placeholders.append(token[0])
        elif _HOLE in token[0]:
            quote = token[0][0] if token["quoted"] else ""
            inside = merged(units[token.start() + len(quote) : token.end() - len(quote)])
            slot = Slot(
                *token.span(),
                [one.replace(quote * 2, quote) if isinstance(one, str) else one for one in inside],
                quote,
                is_count=context.clause in ("LIMIT", "OFFSET"),
                must_be_number=not quote and _has_no_type(context),
                position=len(placeholders),
            )
            if quote:
                _check_quoted(token[0], slot.value, context, double_quotes_text)
            else:
                _check_bare(token[0], slot.value, context)
            slots.append(slot)
    others = (token[0] for token in every if not token["placeholder"] and _HOLE not in token[0])
    return Statement(parts, slots, placeholders, "".join(others))


def _text(parts: Sequence[str | Value]) -> str:
    return "".join(part if isinstance(part, str) else _HOLE for part in parts)


def _check_shape(words: list[str]) -> None:
    if not words or words[0] not in _STATEMENTS:
        raise UnsureError("only SELECT, INSERT, UPDATE and DELETE statements take parameters")
    if ";" in words[:-1]:
        raise UnsureError("the string holds several statements; run each on its own")
    if {"'", '"', "`", "$"}.intersection(words) or any("\\'" in word for word in words):
        raise UnsureError("the statement's quoting is unbalanced, or depends on the database")


def _contexts(tokens: list[re.Match[str]]) -> Iterator[_Context]:
    words = ["", *(token[0].upper() for token in tokens), ""]
    not_columns = {"END", *(word for before, word in pairwise(words) if before == "AS")}
    clause, between, is_about_column = "", False, False
    brackets: list[tuple[str, str]] = []
    for index, (before, word, after) in enumerate(zip(words, words[1:], words[2:], strict=False)):
        opener = brackets[-1][0] if brackets else ""
        is_upper_bound = between and before == "AND"
        yield _Context(before, after, clause, opener, is_upper_bound, is_about_column)
        if word in _COMPARISONS or word == "IN":
            left = index - (before == "NOT")
            is_lone = words[left - 1] not in (*_ARITHMETIC, "%", "||", "&", "|")
            is_name = bool(_NAME.fullmatch(words[left])) and words[left] not in not_columns
            is_about_column = is_lone and is_name
        between = word == "BETWEEN" or (between and not is_upper_bound)
        if word == "(":
            brackets.append((before, clause))
        elif word == ")" and brackets:
            clause = brackets.pop()[1]
        elif word in _CLAUSES:
            clause = word


def _has_no_type(context: _Context) -> bool:
    """Whether a value is compared with something that does not lend it a column's type.

    SQLite then takes "5" for text, which is greater than any number. HAVING may name a result
    rather than a column, and what a join compares with is as likely the name of another column.
    """
    is_compared = context.before in _COMPARISONS or context.is_upper_bound or context.opener == "IN"
    return is_compared and (not context.is_about_column or context.clause in ("HAVING", "ON"))


def _is_listed(context: _Context) -> bool:
    return context.before in ("(", ",") and context.after in (")", ",")


def _check_in_list(value: Value, context: _Context) -> None:
    if context.before == "IN" or (
        context.opener == "IN" and context.before + context.after == "()"
    ):
        raise UnsureError(f"`{value.code}` fills an IN list; make one placeholder for each item")


def _check_quoted(token: str, value: Value, context: _Context, double_quotes_text: bool) -> None:
    _check_in_list(value, context)
    compared = context.before in _COMPARISONS or context.is_upper_bound
    if token[0] != "'":
        is_value = compared or (context.clause == "VALUES" and _is_listed(context))
        if token[0] == "`" or not double_quotes_text or not is_value or "." in context.after:
            raise UnsureError(_name_reason(value))
    if "\\" in token:
        raise UnsureError(
            f"the text around `{value.code}` has a backslash, which databases differ on"
        )
    in_values = context.clause in ("WHERE", "SET", "VALUES", "ON", "HAVING")
    is_item = in_values and context.before in ("(", ",")
    if not (compared or is_item or context.before in _BEFORE_TEXT) or context.after[:1] == "'":
        raise UnsureError(f"`{value.code}` follows {context.before}, where no parameter can stand")


def _check_bare(token: str, value: Value, context: _Context) -> None:
    _check_in_list(value, context)
    if context.clause == "BY":
        raise UnsureError(
            f"`{value.code}` is in ORDER BY or GROUP BY, which take no parameters; "
            "check it against a list of allowed columns"
        )
    in_row = context.clause == "VALUES" and context.opener in ("VALUES", ",")
    if in_row and context.before + context.after == "()":
        raise UnsureError(
            f"`{value.code}` may hold a whole row; make one placeholder for each value"
        )
    is_value = (
        context.before in _COMPARISONS
        or context.is_upper_bound
        or (context.clause in ("LIMIT", "OFFSET") and context.before in ("LIMIT", "OFFSET", ","))
        or ((in_row or context.opener == "IN") and _is_listed(context))
        or (context.clause in ("SET", "WHERE") and context.before in _ARITHMETIC)
    )
    brings_its_quotes = context.before in ("LIKE", "ILIKE")
    if token != _HOLE or not is_value or brings_its_quotes or context.after[:1] in ("(", "'", '"'):
        raise UnsureError(_name_reason(value))


def _name_reason(value: Value) -> str:
    return (
        f"`{value.code}` supplies a table, a column or a piece of SQL, which cannot be a "
        "parameter; check it against a list of allowed values"
    )
