import re

import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from codefix.publishing.text import BranchChange, Wording, marked_ids
from cypherfix_core.records.changes import Check, Harness, Origin, Result, Verdict
from tests.samples import change, remediation

MARKDOWN = MarkdownIt("commonmark").enable(["table", "strikethrough"])
DETAILED, DISCREET = (Wording("fix: {title}", private, private) for private in (True, False))
PIECES = [
    *"`*_|#<>[]()!\\-+=~&\n\r x",
    *("```", "<img src=x>", "[a](b)", "@team", "#12", "1. ", "[skip ci]", "\x1b[2J"),
]
hostile = st.lists(st.sampled_from(PIECES), max_size=12).map(lambda p: "".join(p) + "x")


def entry(words):
    return BranchChange(
        remediation(title=words, description=words, evidence=words),
        change(
            summary=words,
            left_open=(words,),
            detail=words,
            harnesses=(Harness(words, words, (words,)),),
        ),
    )


def structure(body):
    return [tag for tag in re.findall(r"<(\w+)", MARKDOWN.render(body)) if tag != "code"]


@given(hostile)
@example("1. x")
@example("12) x")
@example("1.")
def test_outside_text_adds_no_markup_and_mentions_nobody(words):
    body = DETAILED.body([entry(words)])

    assert structure(body) == structure(DETAILED.body([entry("plain")]))
    outside_code = re.sub(r"<code.*?</code>", "", MARKDOWN.render(body), flags=re.DOTALL)
    assert not re.search(r"[@#]\w", outside_code)


@given(hostile)
def test_outside_text_cannot_steer_a_commit(words):
    message = DETAILED.commit_message(entry(words))

    assert message.count("\n") == DETAILED.commit_message(entry("plain")).count("\n")
    assert not re.search(r"\[skip ci]|[@#]\w|\x1b", message)


@given(st.text(st.characters(categories=["Cc", "Cf", "Zl", "Zp"]), min_size=1))
@example("\u202e\u2066\x1b\r\x85")
def test_control_and_bidirectional_characters_stay_out(unseen):
    one = entry(f"a{unseen}b")
    said = DETAILED.title([one]) + DETAILED.body([one]) + DETAILED.commit_message(one)

    assert re.sub("[\n\t]", "", said).isprintable()


def test_secret_that_was_stored_unmasked_stays_out():
    one = entry('get(url, auth=("admin", "hunter22"))')

    assert "hunter22" not in DETAILED.body([one]) + DETAILED.commit_message(one)


def test_body_of_many_changes_fits_githubs_limit_and_says_what_is_missing():
    body = DETAILED.body([entry("word " * 500)] * 100)

    assert len(body) < 65536
    assert "more did not fit" in body


@given(hostile)
def test_without_details_no_outside_text_shows(words):
    def said(entry):
        return DISCREET.title([entry]), DISCREET.body([entry]), DISCREET.commit_message(entry)

    assert said(entry(words)) == said(entry("plain"))


@given(hostile)
def test_without_details_a_files_name_adds_no_markup(words):
    def body(path):
        return DISCREET.body([BranchChange(remediation(), change(paths=(path,)))])

    assert structure(body(words)) == structure(body("plain"))


def test_without_details_a_scanners_suggestion_is_still_named():
    body = DISCREET.body([BranchChange(remediation(), change(origin=Origin.SUGGESTION))])
    assert "scanner's own suggestion" in body


def test_template_and_title_cannot_combine_into_a_mention_or_a_placeholder():
    title = Wording("@{title} #{id}", is_detailed=True).title([entry("team {id}")])

    assert title.replace("\u200b", "|") == "@|team {id} #|sample"


def test_outside_text_cannot_claim_another_remediation():
    assert marked_ids(DETAILED.body([entry("\n<!-- CypherFix: other -->\n")])) == ("sample",)


SHOWN = "7 of 19 payloads worked before, none after; 1 ordinary input behaves the same"


@pytest.mark.parametrize(
    ("is_detailed", "is_private"), [(True, True), (True, False), (False, False)]
)
def test_attacks_sentence_is_always_given_and_its_harness_only_in_private(is_detailed, is_private):
    harness = Harness("probe.py", 'password = "hunter2hunter2"\nprint(search(text))', ("dune",))
    verdict = Verdict((Check("attack", Result.PASSED, SHOWN),), True, SHOWN)
    entries = [BranchChange(remediation(), change(verdict=verdict, harnesses=(harness,)))]

    body = Wording("{title}", is_detailed, is_private).body(entries)

    assert SHOWN in body
    assert ("search(text)" in body, "dune" in body) == (is_private, is_private)
    assert "hunter2" not in body


@pytest.mark.parametrize("is_private", [True, False])
def test_payload_that_left_a_doubt_is_quoted_only_in_private(is_private):
    doubt = "inconclusive: with the change, the harness does not end on `aaaa!`"
    verdict = Verdict((Check("attack", Result.SKIPPED, doubt),), False, doubt)
    made = change(verdict=verdict, harnesses=(Harness("try.py", "pass", ("a",)),))

    body = Wording("{title}", True, is_private).body([BranchChange(remediation(), made)])

    assert ("aaaa!" in body) == is_private


def test_change_with_only_a_proof_is_a_draft_called_regression_tested():
    verdict = Verdict((Check("proof", Result.PASSED, "it fails on the base"),), False, "no harness")

    for wording in (DETAILED, DISCREET):
        body = wording.body([BranchChange(remediation(), change(verdict=verdict))])
        assert "**Regression-tested" in body
        assert "This is a draft" in body


@pytest.mark.parametrize(
    ("made", "to"), [("2.32.2", " to 2.32.2"), ("", "")], ids=["tool", "model"]
)
def test_upgrade_is_titled_with_the_version_that_it_made(made, to):
    one = BranchChange(
        remediation(title="Upgrade requests 2.31.0 to 2.32.0 in requirements.txt"),
        change(manifests="m", upgraded_to=made),
    )
    title = f"Upgrade requests 2.31.0{to} in requirements.txt"

    assert DETAILED.commit_message(one).startswith(f"fix: {title}\n")
    assert f"## {title}\n" in DETAILED.body([one])
