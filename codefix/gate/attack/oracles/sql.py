"""SQL injection: the database computes a value, or a condition in the input decides the rows.

A condition is sent once true and once false. The two inputs differ only in digits, so an echo, an
error page or a fallback is the same for both, and only the database tells them apart.
"""

import re
from collections.abc import Iterator, Sequence

from codefix.gate.attack.interface import Observation, Oracle, Payload, Scene
from codefix.gate.attack.oracles.fields import fields
from codefix.gate.attack.oracles.signs import difference, operands, shows

_WORD = re.compile(r"(?<![\w+/-])[^\W\d_]{3,}(?![\w+/-])")
_NOTHING = re.compile(r"\W*(\w+\W+)?0\W*|\W*")  # a count of none, or no text
_ROW_SEPARATOR = re.compile(r"[\n,<({\[]")
_NAME = re.compile(r"-?[A-Za-z_][\w.]*")
# Every table has one, in SQLite and in H2. Whoever can name it can sort by a password too.
_HIDDEN_COLUMNS = ("rowid", "_rowid_")


def _payloads(scene: Scene) -> list[Payload]:
    a, b = operands(scene)
    computed = shows(difference(scene))
    payloads = []
    for field in fields(scene):
        payloads += [
            Payload(field.holding(true), _rows_differ, control=field.holding(false))
            for true, false in _pairs(field.value, a, b)
        ]
        texts = (
            f"{field.value}'||({a}-{b})||'",  # also in what is inserted
            f"{field.value}'+({a}-{b})+'",  # MySQL's
            f"{field.value}' UnIoN SeLeCt {a}-{b} -- ",
            f"{field.value}' UnIoN SeLeCt {a}-{b},{a}-{b} -- ",
        )
        payloads += [Payload(field.holding(text), computed) for text in texts]
        if _NAME.fullmatch(field.value):
            payloads += [
                Payload(
                    field.holding(column),
                    _rows_differ,
                    f"`{column}`, a column that is not among those offered to users",
                    control=field.holding(column.replace("w", "v")),
                )
                for column in _HIDDEN_COLUMNS
            ]
    return payloads


def _pairs(value: str, a: int, b: int) -> Iterator[tuple[str, str]]:
    """They are written in what SQLite, PostgreSQL, MySQL and H2 have in common."""
    missing = f"{value}{b % 100_000:05}"  # it starts like the ordinary value, and matches no row
    conditions = [
        f"' OR {a}=N OR 'a'='b",
        f"'oR'{a}'LiKe'N'oR'a'LiKe'b",
        f"') OR {a}=N OR 'a'=('b",
        f"\\' OR {a}=N -- ",  # undoes a backslash that is put before the quote
        f"'' OR {a}=N -- ",  # only the first quote is doubled or dropped
        f'" OR {a}=N OR "a"="b',
    ]
    if value.isdecimal():
        conditions += [f" OR {a}=N", f"\toR\t{a}\tin\t(N)"]
    for condition in conditions:
        yield missing + condition.replace("N", str(a)), missing + condition.replace("N", str(b))

    # The rest need no keyword that a filter is likely to know.
    yield f"{value}'||substr('1',1,{a}-{a})||'", f"{value}'||substr('1',1,{a}-{b})||'"
    if value.isdecimal() and len(value) < 9:
        yield f"{value}-({a}-{a})", f"{value}-({a}-{a - int(value) or b})"
    elif re.fullmatch(r"[\w., -]+", value):  # a column, a direction or a table
        yield f"{value} LiMiT 99 -- ", f"{value} LiMiT 00 -- "
        # With a 7 for the 6, the number overflows and the query fails.
        for ending in (
            ",abs(-922337203685477580N-1)",
            ",abs(~922337203685477580N)",
            '",abs(-922337203685477580N-1) -- ',
        ):
            yield value + ending.replace("N", "6"), value + ending.replace("N", "7")


def _rows_differ(seen: Observation, ordinary: Sequence[Observation]) -> bool:
    if seen.refused or not seen.control or seen.control.timed_out:
        return False
    if seen.control.refused:
        return True
    # Words that no ordinary input gives may be random, as a token or an id is.
    known = {word for run in ordinary for word in _WORD.findall(run.stdout)}

    def outline(run: Observation) -> tuple[bool, int, list[str]]:
        words = [word for word in _WORD.findall(run.stdout) if word in known]
        is_nothing = len(run.stdout) < 100 and bool(_NOTHING.fullmatch(run.stdout))
        return is_nothing, len(_ROW_SEPARATOR.findall(run.stdout)), words

    return outline(seen) != outline(seen.control)


ORACLE = Oracle(
    "SQL injection",
    "Use a real database, such as SQLite or H2 in memory, made anew on each run with three rows or "
    "more. Do not mock the driver. Pass the input as the value that reaches the query, and print "
    "the rows, or the table after a write. The first ordinary input should find some rows but not "
    "all, and another should find none. Add one with an apostrophe only if it works already. "
    "Where the input names a column, a fix must choose it from a list.",
    _payloads,
)
