"""A rewrite that a recipe is unsure of is not made, and is shown to whoever takes over."""

import os

from cypherfix_core.records.campaigns import Outcome
from cypherfix_core.records.options import Mode
from tests.cli.terminal import cypherfix
from tests.codefix.agent.scenes import DONE
from tests.repositories import make_repository

PASSWORD = "vT9qLx27mZp4Rk8w"
USERS = f"""\
const {{ Pool }} = require('pg');
const db = new Pool();
exports.find = (b) =>
  db.query(`SELECT a FROM t WHERE b = ${{b}}`, [], {{ password: "{PASSWORD}" }});
"""
BOUND = "WHERE b = $1"


def test_person_sees_the_rewrite_without_its_secret(user, tmp_path):
    repository = make_repository(tmp_path / "shop", {"users.js": USERS})

    [fix] = user.run(repository, mode=Mode.DRY_RUN).values()

    assert (fix.outcome, fix.diff) == (Outcome.SKIPPED, "")
    assert BOUND in fix.hint
    assert PASSWORD not in fix.hint
    user.fix(mode=Mode.REVIEW)
    environment = os.environ | {"CYPHERFIX_HOME": str(user.home.root), "COLUMNS": "200"}
    assert BOUND in cypherfix("show", fix.remediation_id, env=environment).stdout


def test_partial_fix_keeps_the_rewrite_that_it_left_out(user, tmp_path):
    sure = "exports.named = (c) => db.query(`SELECT a FROM t WHERE c = '${c}'`);\n"
    repository = make_repository(tmp_path / "shop", {"users.js": USERS + sure})

    [fix] = user.run(repository, mode=Mode.DRY_RUN).values()

    assert "WHERE c = $1" in fix.diff
    assert (BOUND in fix.diff, BOUND in fix.hint) == (False, True)


def test_model_is_given_the_rewrite_and_the_doubt(scene):
    played = scene(lambda seen: DONE, {"users.js": USERS})

    played.fix()

    assert BOUND in played.seen[0].first
    assert "stands outside quotes" in played.seen[0].first
    assert PASSWORD not in played.seen[0].everything
