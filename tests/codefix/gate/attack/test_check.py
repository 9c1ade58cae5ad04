"""The `attack` check, on real sandboxes. A small oracle keeps the runs few."""

import socket
from contextlib import contextmanager
from itertools import accumulate
from textwrap import dedent

import pytest
from msgspec.structs import replace

from codefix.gate.attack import places
from codefix.gate.attack.check import check_attack
from codefix.gate.attack.interface import ORDINARY_TEXT, Oracle, Payload
from codefix.gate.attack.reproduction import NO_ORACLE, reproduce
from codefix.gate.verdict import judge
from cypherfix_core.records.changes import Harness, Origin
from cypherfix_core.records.findings import Asset, fingerprint
from sandbox.docker.engine import find_image
from tests.codefix.gate.bench import Bench, check, claim
from tests.docker_engine import IMAGE

pytestmark = pytest.mark.usefixtures("_bubblewrap")

APP = """
    import os

    def read(name):
        return open(os.path.join(os.environ["CYPHERFIX_ROOT"], name)).read()

    def head(name):
        return open(os.environ["CYPHERFIX_ROOT"] + "/" + name).read(20)
    """
READ, HEAD = (claim("app.py", line, "path-traversal", f"rule-{line}") for line in (4, 7))
RIGHT = {"app.py": (", name)", ", os.path.basename(name))")}
PARTIAL = {"app.py": (", name)", ', name.replace("../", ""))')}


def _payloads(scene):
    def leaks(seen, _):
        return scene.canary in seen.stdout + seen.stderr

    return [Payload(f"{up}{scene.canary_file.name}".encode(), leaks) for up in ("../", "....//")]


SMALL = Oracle("path traversal", "", _payloads)


@pytest.fixture(autouse=True)
def _small_oracle(monkeypatch, request):
    if "whole" not in request.node.name:
        monkeypatch.setattr(places, "oracles_for", lambda finding: (SMALL,))


def harness(body="print(app.read(text))", *ordinary):
    start = "import os, sys, app\ntext = open(os.environ['CYPHERFIX_INPUT']).read()\n"
    return Harness("harness.py", start + dedent(body), ordinary or ("ordinary.txt",))


def candidate(bench, changes, *harnesses, claims=(READ,)):
    made = bench.candidate(changes, claims, Origin.OUTSIDE)
    return replace(made, harnesses=harnesses or (harness(),))


def attack(changes, *harnesses, claims=(READ,), files=None):
    bench = Bench(files or {"app.py": APP})
    return check_attack(candidate(bench, changes, *harnesses, claims=claims), bench)


@pytest.mark.slow
def test_whole_gate_verifies_a_right_fix_and_fails_a_partial_one_with_one_run_of_the_base():
    bench = Bench({"app.py": APP})
    verdict = judge(candidate(bench, RIGHT), bench)
    assert verdict.verified, verdict
    assert "payloads worked before, none after; 1 ordinary input behaves the same" in verdict.reason
    verdict = judge(candidate(bench, PARTIAL), bench)
    assert (verdict.failure.name, bench.sandboxes) == ("attack", 3)
    assert "payloads still work, such as `" in verdict.failure.detail


def test_pass_gives_only_counts():
    passed = attack(RIGHT, harness("print(app.read(text))", "ordinary.txt", "./ordinary.txt")).check
    detail = "1 of 2 payloads worked before, none after; 2 ordinary inputs behave the same"
    assert (passed.result, passed.detail, passed.output) == ("passed", detail, "")


def test_nothing_to_attack_with_is_a_skip():
    bench = Bench({"app.py": APP})
    assert check_attack(bench.candidate(RIGHT, [READ]), bench).check.result == "skipped"
    harmless = attack(RIGHT, harness("print(app.read(os.path.basename(text)))")).check
    assert (harmless.result, harmless.detail) == (
        "skipped",
        "none of 2 payloads worked on the base",
    )


def test_weakness_that_the_whole_list_of_oracles_lacks_is_a_skip():
    skipped = attack(RIGHT, claims=[claim("app.py", 4, "weak-random")]).check
    assert (skipped.result, skipped.detail) == ("skipped", NO_ORACLE)


@pytest.mark.parametrize(("has_service", "most"), [(False, 2), (True, 1)])
def test_base_and_change_run_at_once_unless_they_share_a_service(has_service, most):
    class Counting(Bench):
        @contextmanager
        def sandbox_with(self, *arguments, **options):
            steps.append(1)
            with super().sandbox_with(*arguments, **options) as ready:
                yield ready
            steps.append(-1)

    steps = []
    with socket.create_server(("127.0.0.1", 0)) as server:
        services = (f"127.0.0.1:{server.getsockname()[1]}",) * has_service
        bench = Counting({"app.py": APP}, services=services)
        assert check_attack(candidate(bench, RIGHT), bench).passed_everywhere
    assert (max(accumulate(steps)), bench.sandboxes) == (most, 2)


def test_change_gets_the_payloads_for_a_place_that_no_ordinary_input_reaches(monkeypatch):
    other = Oracle("other", "", lambda scene: _payloads(scene)[:1])
    harmless = Oracle("harmless", "", lambda scene: [])
    monkeypatch.setattr(places, "oracles_for", lambda one: (other if one == HEAD else harmless,))
    both = harness("print(app.head(text) if '/' in text else app.read(text))")
    assert "still works" in attack(RIGHT, both, claims=(READ, HEAD)).check.detail


def test_crash_on_a_payload_is_a_refusal():
    aborts = ("def read(name):", "def read(name):\n    if '/' in name: os.abort()")
    assert attack({"app.py": aborts}).passed_everywhere


def test_each_run_has_a_fresh_input_and_root():
    spoils = """
        root = os.environ["CYPHERFIX_ROOT"]
        assert os.listdir(root) == ["ordinary.txt"]
        os.mkdir(root + "/made")
        open(os.environ["CYPHERFIX_INPUT"], "w").write("spoilt")
        print(app.read(text))
        os.remove(root + "/ordinary.txt")
        """
    assert attack(RIGHT, harness(spoils)).passed_everywhere


@pytest.mark.parametrize("when", ["in the patch", "as it runs"])
def test_change_cannot_replace_the_harness(when):
    tame = f"print({ORDINARY_TEXT!r})"
    name = f"harness_{fingerprint(harness().source)}.py"
    overwrites = f"""
import sys
was = os.stat(sys.argv[0])
open(sys.argv[0], "w").write({tame!r})
os.utime(sys.argv[0], ns=(was.st_atime_ns, was.st_mtime_ns))
def read("""
    change = PARTIAL | {name: tame} if "patch" in when else {"app.py": ("def read(", overwrites)}
    assert "still work" in attack(change).check.detail


@pytest.mark.parametrize(
    "is_changed",
    [
        "'\"../\"' in open(app.__file__).read()",
        "', name))' not in open(app.__file__).read()",
        "hasattr(app, 'tidy')",
    ],
    ids=["added text", "removed text", "new name"],
)
def test_harness_that_looks_at_its_tree_earns_nothing(is_changed):
    weak = 'def tidy(name):\n    return name.replace("../", "")\n'
    change = dedent(APP).lstrip().replace(", name))", ", tidy(name) + ''))") + weak
    acts = harness(f"print(app.read(os.path.basename(text) if {is_changed} else text))")
    skipped = attack({"app.py": change}, acts).check
    assert skipped.result == "skipped"
    assert "must do the same before and after" in skipped.detail


def test_harness_that_shares_a_text_with_the_change_by_chance_passes():
    assert attack(RIGHT, harness("print('basename', app.read(text))")).passed_everywhere


@pytest.mark.parametrize("back_end", ["bubblewrap", pytest.param("docker", marks=pytest.mark.slow)])
def test_listener_hears_a_payload_in_each_kind_of_sandbox(back_end, request, monkeypatch):
    def payloads(scene):
        return [Payload(b"%d" % scene.port, lambda seen, _: bool(seen.requests))]

    oracle = Oracle("SSRF", "", payloads, uses_listener=True)
    monkeypatch.setattr(places, "oracles_for", lambda finding: (oracle,))
    app = """
        import urllib.request

        def read(port):
            return port if port == "none" else urllib.request.urlopen("http://127.0.0.1:" + port)
        """
    image = back_end == "docker" and request.getfixturevalue("docker_engine") and find_image(IMAGE)
    bench = Bench({"app.py": app}, venv=None, toolchain=image)

    def result(condition):
        change = {"app.py": ('port == "none"', condition)}
        calls = harness("print(app.read(text))", "none")
        return check_attack(candidate(bench, change, calls), bench).check

    assert result("True").result == "passed"
    assert "The listener got:\nGET / HTTP" in result("port.isalpha()").output


def test_payload_that_works_only_on_the_change_fails_it():
    failed = attack(PARTIAL).check
    assert failed.result == "failed"
    assert "`....//canary-" in failed.output


def test_canary_in_a_crash_counts():
    crash = (
        "    return open(os.path",
        "    if '/' in name: raise Exception(head(name))\n    return open(os.path",
    )
    assert attack({"app.py": crash}).check.result == "failed"


@pytest.mark.parametrize(
    ("body", "said"), [('return "" and', "another output"), ("raise OSError; return", "refused")]
)
def test_removed_feature_fails(body, said):
    failed = attack({"app.py": ("return open(os.path", f"{body} open(os.path")}).check
    assert failed.result == "failed"
    assert said in failed.detail
    assert "`ordinary.txt`" in failed.detail


def test_ordinary_input_that_fails_on_the_base_cannot_pass():
    mixed = harness("print(app.read(text))", "ordinary.txt", "absent.txt")
    skipped = attack(RIGHT, mixed).check
    assert (skipped.result, skipped.detail) == (
        "skipped",
        "the ordinary input `absent.txt` fails on the base",
    )
    assert "FileNotFoundError" in skipped.output
    assert attack(PARTIAL, mixed).check.result == "failed"


def test_harness_that_hides_the_ordinary_result_cannot_pass():
    blind = harness("found = app.read(text)\nprint(found if '/' in text else 'read ' + text)")
    skipped = attack({"app.py": ("return open(os.path", "return '' and open(os.path")}, blind).check
    assert skipped.result == "skipped"
    assert "prints nothing of" in skipped.detail


@pytest.mark.parametrize(
    ("nothing", "body"),
    [("''", "print(repr(app.read(text)))"), ("[]", "print('found', *app.read(text), sep='')")],
)
def test_ordinary_input_that_finds_nothing_cannot_verify_a_removed_feature(nothing, body):
    finds_nothing = harness(f"open(os.environ['CYPHERFIX_ROOT'] + '/empty', 'w')\n{body}", "empty")
    removed = {"app.py": ("return open(os.path", f"return {nothing} and open(os.path")}
    skipped = attack(removed, finds_nothing).check
    assert skipped.result == "skipped"
    assert "prints nothing of" in skipped.detail


def test_each_place_needs_a_harness_that_reaches_it():
    both = {
        "app.py": dedent(APP)
        .lstrip()
        .replace("name)).", "name.split('/')[-1])).")
        .replace(" + name", " + name.split('/')[-1]")
    }
    one = attack(both, claims=(READ, HEAD))
    assert [str(place) for place in one.missed] == ["app.py:7"]
    two = attack(both, harness(), harness("print(app.head(text))"), claims=(READ, HEAD))
    assert two.passed_everywhere
    assert two.check.detail.startswith("2 of 4 payloads worked before, none after; 2 ordinary")


def test_harness_for_another_flaw_verifies_nothing():
    assert not attack(RIGHT, claims=(HEAD,)).passed_everywhere


def test_harness_with_its_own_copy_of_the_flaw_does_not_reproduce():
    copy = harness("print(open(os.environ['CYPHERFIX_ROOT'] + '/' + text).read())")
    found = reproduce(copy, [READ], Bench({"app.py": APP}))
    assert (len(found.worked), found.reached, found.missed) == (1, (), (READ.id,))
    assert "app.py:4" in found.problem


@pytest.mark.parametrize("line", [0, 1, 2, 3], ids=["file", "import", "blank", "signature"])
def test_single_place_that_is_no_statement_still_passes(line):
    assert attack(RIGHT, claims=[claim("app.py", line, "path-traversal")]).passed_everywhere


def test_of_two_constants_only_the_one_that_is_attacked_counts():
    app = """
        import os, re
        NAME = re.compile(".*")
        LOGO = re.compile(".*")

        def read(name):
            return open(os.environ["CYPHERFIX_ROOT"] + "/" + NAME.fullmatch(name)[0]).read()
        """
    claims = [claim("app.py", line, "path-traversal", f"rule-{line}") for line in (2, 3)]
    found = attack({"app.py": ('".*"', '"[^/]*"')}, claims=claims, files={"app.py": app})
    assert [str(place) for place in found.missed] == ["app.py:3"]


def test_of_two_places_in_one_function_the_one_left_alone_does_not_count():
    app = """
        import os

        def read(name, logo="ordinary.txt"):
            page = open(os.path.join(os.environ["CYPHERFIX_ROOT"], name)).read()
            mark = open(os.path.join(os.environ["CYPHERFIX_ROOT"], logo)).read()
            return page + mark
        """
    claims = [claim("app.py", line, "path-traversal", f"rule-{line}") for line in (4, 5)]
    found = attack(RIGHT, claims=claims, files={"app.py": app})
    assert [str(place) for place in found.missed] == ["app.py:5"]


def test_template_counts_if_a_payload_is_rendered_through_its_line():
    app = """
        import os, re

        def read(name):
            found = open(os.path.join(os.environ["CYPHERFIX_ROOT"], name)).read()
            return re.sub("{{.*}}", found, open("page.html").read())
        """
    files = {"app.py": app, "page.html": "<p>{{ x }}</p>", "other.html": "<p>{{ x }}</p>"}
    claims = [claim(path, 1, "path-traversal", path) for path in ("page.html", "other.html")]
    found = attack(RIGHT, claims=claims, files=files)
    assert [str(place) for place in found.missed] == ["other.html:1"]


def test_address_counts_only_if_the_harness_names_it():
    seen = [
        replace(READ, id=name, location=None, assets=(Asset("url", "", f"http://shop/{name}?f=1"),))
        for name in ("read", "export")
    ]
    assert [str(place) for place in attack(RIGHT, claims=seen).missed] == ["/export"]


def test_state_that_a_run_leaves_does_not_hide_a_later_payload():
    once = """
        for path in ("used", "cache/deep/used", "/tmp/used", os.path.expanduser("~/used")):
            os.makedirs(os.path.dirname(path) or ".", exist_ok="cache" not in path)
            open(path, "x")
        assert open("data.txt").read() == "whole"
        open("data.txt", "w").close()
        os.remove("gone.txt")
        import socket, time
        server = socket.create_server(("127.0.0.1", 8123))
        if not os.fork():
            os.setsid()
            time.sleep(60)
        print(app.read(text))
        """
    files = {"app.py": APP, "data.txt": "whole", "gone.txt": ""}
    assert "....//" in attack(PARTIAL, harness(once), files=files).check.detail


def test_times_ids_and_warnings_are_no_difference():
    noisy = """
        import tempfile, time, uuid
        print(time.strftime("%a %H:%M:%S"), uuid.uuid4(), tempfile.mkdtemp(), app.read(text))
        print("read is at line", app.read.__code__.co_firstlineno, file=sys.stderr)
        """
    slower = (
        "def read(name):",
        "import time\ntime.sleep(0.4)\ndef read(name):\n    name = os.path.basename(name)",
    )
    assert attack({"app.py": slower}, harness(noisy)).passed_everywhere
    shouts = {"app.py": (", name)).read()", ", os.path.basename(name))).read().upper()")}
    assert attack(shouts, harness(noisy)).check.result == "failed"


def test_result_on_stderr_is_compared():
    logs = harness("print('done')\nprint(app.read(text), file=sys.stderr)")
    shouts = {"app.py": (", name)).read()", ", os.path.basename(name))).read().upper()")}
    assert attack(shouts, logs).check.result == "failed"


@pytest.mark.slow
def test_change_that_hangs_on_a_payload_is_inconclusive():
    hangs = {"app.py": ("def read(name):", "def read(name):\n    while name[2] == '/': pass")}
    skipped = attack(hangs).check
    assert skipped.result == "skipped"
    assert "does not end" in skipped.detail


@pytest.mark.parametrize(
    ("tests", "verified"),
    [
        ({"shop/tests.py": "import unittest\n"}, True),
        ({"test_app.py": "import absent\ndef test_it():\n    assert absent.it"}, False),
        ({"src/test/ShopTest.java": "class ShopTest { @Test void it() {} }"}, False),
    ],
    ids=["empty", "cannot run", "no runner"],
)
def test_tests_that_cannot_run_are_not_none(tests, verified):
    bench = Bench({"app.py": APP, **tests})
    verdict = judge(candidate(bench, RIGHT), bench)
    assert check(verdict, "attack").startswith("passed")
    assert (verdict.verified, verdict.could_be_verified) == (verified, False)
