import re

from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from codefix.publishing import text
from codefix.publishing.text import Entry
from tests.samples import change, remediation

MARKDOWN = MarkdownIt("commonmark").enable(["table", "strikethrough"])
PIECES = [
    *"`*_|#<>[]()!\\-+=~&\n\r x",
    *("```", "<img src=x>", "[a](b)", "@team", "#12", "1. ", "[skip ci]", "\x1b[2J"),
]
hostile = st.lists(st.sampled_from(PIECES), max_size=12).map(lambda p: "".join(p) + "x")


def entry(words):
    return Entry(
        remediation(title=words, description=words, evidence=words),
        change(summary=words, left_open=(words,), detail=words),
    )


def structure(body):
    return [tag for tag in re.findall(r"<(\w+)", MARKDOWN.render(body)) if tag != "code"]


@given(hostile)
def test_outside_text_adds_no_markup_and_mentions_nobody(words):
    body = text.body([entry(words)])

    assert structure(body) == structure(text.body([entry("plain")]))
    outside_code = re.sub(r"<code.*?</code>", "", MARKDOWN.render(body), flags=re.DOTALL)
    assert not re.search(r"[@#]\w", outside_code)


@given(hostile)
def test_outside_text_cannot_steer_a_commit(words):
    message = text.commit_message(entry(words))

    assert message.count("\n") == text.commit_message(entry("plain")).count("\n")
    assert not re.search(r"\[skip ci]|[@#]\w|\x1b", message)


def test_body_of_many_changes_fits_githubs_limit_and_says_what_is_missing():
    body = text.body([entry("word " * 500)] * 100)

    assert len(body) < 65536
    assert "more did not fit" in body
