"""The model writes a harness, and the gate attacks a fix through it."""

import json
import re

import pytest
from msgspec.structs import replace

from codefix.agent import limits
from codefix.agent.brief import advice_for
from cypherfix.demo import EXPORT, create_bookshop
from cypherfix_core.records.campaigns import Outcome
from cypherfix_core.records.findings import Location
from cypherfix_core.records.options import Mode
from cypherfix_core.records.spending import Budget
from tests.codefix.agent.scenes import (
    ATTACK,
    DONE,
    FIX,
    Scene,
    bash,
    calls,
    edit,
    harness,
    read,
    write,
)
from tests.codefix.gate.bench import claim
from tests.providers import Fault, Turn
from tests.repositories import MAIN, fix_branches, git
from tests.trees import MemoryTree

NOTES = """import os


def read(folder, name):
    with open(os.path.join(folder, name)) as file:
        return file.read()
"""
START = "import os\n\ntext = open(os.environ['CYPHERFIX_INPUT']).read()\n"
READS = f"{START}import notes\nprint(notes.read(os.environ['CYPHERFIX_ROOT'], text))\n"
STRONG = harness(READS, "ordinary.txt")


def guarded(line):
    return write("notes.py", NOTES.replace("    with", f"    {line}\n    with"))


STRIPS_ONCE = guarded("name = name.replace('../', '')")
CONFINES = guarded("if os.path.basename(name) != name:\n        raise ValueError(name)")


@pytest.fixture
def notes(scene, tmp_path):
    """A path traversal, in a repository without tests."""

    def set_up(script, cwe="CWE-22", **options):
        place = {"artifactLocation": {"uri": "notes.py"}, "region": {"startLine": 5}}
        result = {"ruleId": "r", "level": "error", "message": {"text": "Unchecked"}}
        result["locations"] = [{"physicalLocation": place}]
        driver = {"name": "Lint", "rules": [{"id": "r", "properties": {"tags": [cwe]}}]}
        runs = [{"tool": {"driver": driver}, "results": [result]}]
        (report := tmp_path / "scan.sarif").write_text(
            json.dumps({"version": "2.1.0", "runs": runs})
        )
        return scene(script, {"notes.py": NOTES}, reports=[report], **options)

    return set_up


def stored(shop):
    return shop.user.store.changes.all()[shop.id].change


def test_harness_is_mended_and_a_partial_fix_comes_back_with_its_payload(notes, bubblewrap):
    broken = harness(READS.replace("notes.read", "notes.raed"), "ordinary.txt")
    shop = notes([calls(broken, STRONG, STRIPS_ONCE), DONE, calls(CONFINES), DONE])

    fix = shop.fix(sandbox=bubblewrap)

    brief, (faulty, mended, _) = shop.seen[0].first, shop.seen[1].results
    assert brief.index("can attack") < brief.index("notes.py")
    assert (faulty.startswith("Not stored"), "raed" in faulty) == (True, True)
    assert all(text in mended for text in ("payloads worked", "../", "An ordinary file"))
    assert all(text in shop.seen[2].last for text in ("attack check failed", "still work", "/srv/"))
    assert fix.verified
    assert [one.source for one in stored(shop).harnesses] == [READS]
    assert git(shop.repository, "diff", "--name-only", "main", fix.branch) == "notes.py"


@pytest.mark.parametrize(
    ("files", "reported", "told"),
    [
        (("go.mod", "db/db.go", "web/package.json"), "db/db.go", ["Go"]),
        (("package.json", "views/page.ejs"), "views/page.ejs", ["JavaScript"]),
        (("pom.xml", "src/Db.java"), None, ["Java"]),
        (("notes.py",), "notes.py", []),
    ],
)
def test_advice_is_for_the_projects_own_language(files, reported, told):
    finding = replace(claim("any"), location=reported and Location(reported))
    advice = advice_for([finding], MemoryTree(dict.fromkeys(files, b"")))
    assert re.findall(r"^(Go|Java|JavaScript):", advice, re.MULTILINE) == told


def test_harness_that_catches_a_fix_is_not_lost_to_a_weaker_one_or_a_command(notes, bubblewrap):
    weaker = harness(READS.replace("text))", "text.lstrip('/')))"), "ordinary.txt")
    spoil = bash("find /tmp /workspace -name 'attack.py' -delete; true")
    undo, give_up = write("notes.py", NOTES), Turn("NEEDS A PERSON: it still fails")
    script = [calls(STRONG, STRIPS_ONCE), DONE, calls(undo, weaker, spoil, STRIPS_ONCE), DONE]
    shop = notes([*script, give_up])

    fix = shop.fix(sandbox=bubblewrap)

    assert shop.seen[3].results[1].startswith("Not stored")
    assert "attack check failed" in shop.seen[4].last
    assert (fix.outcome, fix_branches(shop.repository)) == (Outcome.SKIPPED, [])


def test_change_that_fails_a_replaced_harness_is_a_draft_also_when_replayed(notes, bubblewrap):
    refuses = guarded("raise ValueError(name)")
    hides = READS.replace("print(", "print('An ordinary file.' if text == 'ordinary.txt' else ")
    shop = notes([calls(STRONG, refuses), DONE, calls(harness(hides, "ordinary.txt")), *[DONE] * 3])

    first = shop.fix(sandbox=bubblewrap, mode=Mode.REVIEW)
    again = shop.fix(sandbox=bubblewrap)

    assert "ordinary.txt" in shop.seen[2].last
    assert (first.verified, again.verified, len(shop.seen)) == (False, False, 4)
    assert "replaced a harness" in first.reason
    message = git(shop.repository, "log", "-1", again.branch)
    assert "replaced a harness" in message
    assert "ordinary.txt" not in first.reason + message
    assert "ordinary.txt" in first.verdict.checks[-1].output


def test_harness_is_replaced_freely_before_there_is_a_fix_and_used_again(notes, bubblewrap):
    prints_its_code = harness(f"{READS}print(open('notes.py').read())\n", "ordinary.txt")
    shop = notes([calls(prints_its_code, STRONG, CONFINES), DONE])

    assert shop.fix(sandbox=bubblewrap, mode=Mode.REVIEW).verified
    git(shop.repository, "commit", "--allow-empty", "-qm", "Move on")

    assert shop.fix(sandbox=bubblewrap).verified
    assert len(shop.seen) == 2


def test_unfit_harness_is_refused_and_a_working_one_refutes_no_fix_needed(notes, bubblewrap):
    known, token = "correct-horse-battery", "ghp_" + "a1B2" * 9
    unfit = [
        harness(f"{READS}# {token}\n", "ordinary.txt"),
        harness(READS, "ordinary.txt", known),
        harness(READS, "ordinary.txt", name="../attack.py"),
        harness(READS),
    ]
    safe = Turn(f"NO FIX NEEDED: only we choose the names.\n```\n{NOTES}```")
    shop = notes([calls(*unfit, STRONG), safe, safe], environment={"NEO4J_PASSWORD": known})

    fix = shop.fix(sandbox=bubblewrap)

    results = shop.seen[1].results
    expected = "secret", "secret", "file name", "ordinary inputs", "Stored"
    assert all(text in result for text, result in zip(expected, results, strict=True))
    assert not any(secret in "".join(results) for secret in (known, token))
    assert fix.outcome is Outcome.FAILED


def test_weakness_without_an_oracle_is_asked_for_a_regression_test_once(notes, bubblewrap):
    shop = notes([calls(STRONG, CONFINES), DONE, DONE], cwe="CWE-862")

    fix = shop.fix(sandbox=bubblewrap)

    assert "regression test is the only" in shop.seen[0].first
    assert "no oracle" in shop.seen[1].results[0]
    assert "no regression test" in shop.seen[2].last
    assert (fix.outcome, fix.verified) == (Outcome.BRANCH_CREATED, False)


def test_model_that_is_reminded_can_add_the_harness_after_its_fix(scene, bubblewrap):
    assert scene([calls(FIX), DONE, calls(ATTACK), DONE]).fix(sandbox=bubblewrap).verified


SUMS = {"sums.py": "def parse(text):\n    return eval(text)\n" + MAIN.format("parse('[1]')")}
PARSES = f"{START}import sums\nprint(sums.parse(text))\n"


def test_recipes_draft_is_verified_by_a_harness_that_is_paid_for_once(scene, bubblewrap):
    meddle = write("sums.py", "def parse(text):\n    return 1\n"), bash("echo x > more.txt")
    shop = scene([calls(*meddle, harness(PARSES, "[1, 2]")), DONE], SUMS)

    assert shop.fix(sandbox=bubblewrap, mode=Mode.REVIEW).verified
    git(shop.repository, "commit", "--allow-empty", "-qm", "Move on")
    fix = shop.fix(sandbox=bubblewrap)

    assert (fix.verified, len(shop.seen), stored(shop).origin) == (True, 2, "rewrite")
    assert all("undone" in result for result in shop.seen[1].results[:2])
    assert git(shop.repository, "diff", "--name-only", "main", fix.branch) == "sums.py"
    assert "literal_eval" in git(shop.repository, "show", f"{fix.branch}:sums.py")


def test_recipe_that_the_attack_shows_wrong_goes_to_the_model(scene, bubblewrap):
    give_up = Turn("NEEDS A PERSON: which operators?")
    shop = scene([calls(harness(PARSES, "3 * 12")), DONE, give_up], SUMS)

    fix = shop.fix(sandbox=bubblewrap)

    assert all(text in shop.seen[2].first for text in ("literal_eval", "3 * 12", "sums.parse"))
    assert (fix.outcome, fix_branches(shop.repository)) == (Outcome.SKIPPED, [])


@pytest.mark.parametrize(
    ("script", "budgets"),
    [
        ([Fault(400, "Unsupported")], {}),
        ([Turn("NEEDS A PERSON: nothing reaches it")], {}),
        ([calls(("github_glob", {"pattern": f"{n}*"})) for n in range(2)], {}),
        ([], {"budget": Budget(usd=100, tokens=2000)}),
    ],
    ids=["fails", "gives up", "never ends", "has no budget"],
)
def test_recipes_draft_stands_if_the_model(scene, bubblewrap, monkeypatch, script, budgets):
    monkeypatch.setattr(limits, "MAX_HARNESS_TURNS", 2)
    shop = scene(script, SUMS, **budgets)

    fix = shop.fix(sandbox=bubblewrap)

    assert (fix.outcome, fix.verified) == (Outcome.BRANCH_CREATED, False)
    assert len(shop.seen) == len(script)


REQUESTS = f"""{START}import threading
from http.client import HTTPConnection
from urllib.parse import urlencode
from wsgiref.simple_server import make_server

from bookshop import catalog, web


def ask():
    connection = HTTPConnection("127.0.0.1", server.server_port)
    connection.request("GET", "/search?" + urlencode({{"q": text}}))
    print(connection.getresponse().read().decode())


db = catalog.open_catalog()
for title in ("Tide Tables", "Knots for Beginners", "Dune"):
    catalog.add(db, "1", title, 900)
server = make_server("127.0.0.1", 0, web.application(db))
threading.Thread(target=ask).start()
server.handle_request()
"""


def test_demos_injection_at_search_is_verified_by_the_reported_request(
    user, tmp_path, monkeypatch, bubblewrap
):
    create_bookshop(folder := tmp_path / "bookshop")
    bind = edit(
        "bookshop/catalog.py",
        """f"SELECT title FROM books WHERE title LIKE '%{words}%' ORDER BY title\"""",
        """"SELECT title FROM books WHERE title LIKE ? ORDER BY title", (f"%{words}%",)""",
    )
    script = [calls(harness(REQUESTS, "tide", "dune"), read("bookshop/catalog.py"), bind), DONE]

    with Scene(user, folder, script, monkeypatch, reports=[EXPORT]) as shop:
        shop.tracked = user.tracked("/search")
        fix = shop.fix(sandbox=bubblewrap)

    told = "GET https://shop.example.com/search", "Parameter: q", "starts the application"
    assert not shop.tracked[0].remediation.files
    assert all(text in shop.seen[0].first for text in told)
    assert fix.verified, fix.reason
