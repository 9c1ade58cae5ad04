"""The Python API, and the examples in its page."""

import dataclasses
import inspect
import json
import os
import re
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import cypherfix
from tests.cli.terminal import processes
from tests.repositories import PIN, PIN_TEST, fix_branches, make_repository

PAGE = (Path(__file__).parents[2] / "docs/python.md").read_text()
SCAN, REVIEW, PUBLISH = re.findall(r"```python\n(.*?)```", PAGE, re.DOTALL)
SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


@pytest.fixture
def shop(tmp_path, monkeypatch):
    (tmp_path / "msgspec.py").write_text("raise SystemExit('imported from the current folder')")
    monkeypatch.chdir(tmp_path)
    return make_repository(tmp_path / "shop", {"pin.py": PIN, "test_pin.py": PIN_TEST})


def traces():
    """What a call must leave as it was."""
    return [signal.getsignal(one) for one in SIGNALS], dict(os.environ), Path.cwd(), processes("")


def test_example_triages_a_repository(shop, capsys):
    before, names = traces(), {}

    exec(SCAN, names)

    (remediation,) = names["found"].remediations
    assert capsys.readouterr().out == f"low {remediation.title}\n"
    assert (remediation.repository, remediation.files) == (str(shop), ("pin.py",))
    assert names["found"].new_ids == (remediation.id,)
    assert json.loads(json.dumps(dataclasses.asdict(remediation)))["status"] == "pending"
    assert cypherfix.list_remediations() == (remediation,)
    assert cypherfix.list_remediations(scanner="Bandit", path=["*.py"]) == (remediation,)
    assert cypherfix.list_remediations(older_than="1d") == ()
    assert cypherfix.list_remediations(project="another") == ()
    assert traces() == before


@pytest.mark.slow
def test_example_publishes_only_when_asked_and_leaves_nothing_behind(shop, bubblewrap, capsys):
    subprocess.run(
        [Path(sys.executable).with_name("cypherfix"), "repo", "add", shop, "--venv", sys.prefix],
        check=True,
    )
    before, names = traces(), {}

    exec(SCAN + REVIEW, names)

    (fix,) = names["campaign"].fixes
    assert (fix.outcome, fix.verified, fix.branch) == ("awaiting_review", True, None)
    assert "SystemRandom" in fix.diff
    assert {check.name: check.result for check in fix.checks}["tests"] == "passed"
    assert f"{fix.remediation_id}: awaiting_review" in capsys.readouterr().out
    assert not fix_branches(shop)

    exec(PUBLISH, names)

    assert capsys.readouterr().out.split() == fix_branches(shop) != []
    assert traces() == before


def test_error_comes_back_as_a_public_one_on_any_thread():
    with ThreadPoolExecutor() as threads, pytest.raises(cypherfix.InputError) as raised:
        threads.submit(cypherfix.fix, "abc").result()

    assert raised.type is cypherfix.InputError
    assert str(raised.value) == "abc: no such remediation in project default"


def test_exception_in_progress_stops_the_work(shop, capfd):
    def give_up(line):
        raise LookupError(line)

    with pytest.raises(LookupError, match="shop"):
        cypherfix.triage(repo=shop, progress=give_up)

    assert (cypherfix.list_remediations(), processes("")) == ((), [])
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize(
    "option", [{"mode": True}, {"mode": "each_edit"}, {"budget_usd": float("nan")}, {"project": ""}]
)
def test_option_that_cannot_be_used_is_named(option):
    with pytest.raises(cypherfix.InputError, match=f"^{min(option)}: "):
        cypherfix.fix([], **option)


def test_importing_it_loads_nothing_slow():
    script = "import sys, cypherfix; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()

    assert not {"ray", "pydantic", "sqlalchemy", "cypherfix.service"} & set(loaded)


def test_page_names_every_function_option_type_and_field():
    public = [getattr(cypherfix, name) for name in cypherfix.__all__]
    functions_and_types = [one for one in public if not one.__name__.endswith("Error")]
    members = {name for one in functions_and_types for name in inspect.signature(one).parameters}

    assert {*cypherfix.__all__, *members} <= set(re.findall(r"[`(*](\w+)", PAGE))
