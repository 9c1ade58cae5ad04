"""The gate, where the recipes' own detectors are the only scanner."""

import pytest

from codefix.gate.interface import Candidate
from codefix.gate.rescan.check import check_rescan
from codefix.gate.verdict import judge
from codefix.recipes.catalog import propose
from cypherfix_core.records.changes import Origin
from tests.codefix.gate.bench import Bench, claim

USERS = """\
const { Pool } = require('pg');
const db = new Pool();
exports.find = (b) => {
  const sql = `SELECT a FROM t WHERE b = '${b}'`;
  return db.query(sql);
};
"""
BOUND = ("'${b}'`;\n  return db.query(sql)", "$1`;\n  return db.query(sql, [b])")
HIDDEN = ("db.query(sql)", "db['que' + 'ry'](sql)")
RESPACED = ("db.query(sql)", "db.query( sql )")
PROJECT = {"users.js": USERS, "package.json": '{"scripts": {"test": "node --test"}}'}
TEST = """
    const Module = require('node:module'), load = Module._load;
    Module._load = (name, ...rest) =>
      name === 'pg' ? { Pool: class { query() {} } } : load(name, ...rest);
    require('node:test')('users', () => { require('./users')%s; });
"""


@pytest.mark.parametrize("line", [4, 5], ids=["where it is built", "where it is run"])
@pytest.mark.parametrize(
    ("change", "origin", "result"),
    [
        (BOUND, Origin.REWRITE, "passed"),
        (RESPACED, Origin.REWRITE, "failed"),
        (RESPACED, Origin.AGENT, "failed"),
        (HIDDEN, Origin.AGENT, "skipped"),
        (HIDDEN, Origin.SUGGESTION, "skipped"),
        (BOUND, Origin.OUTSIDE, "skipped"),
    ],
)
def test_detectors_silence_passes_only_a_recipes_change(change, origin, result, line):
    bench = Bench({"users.js": USERS})
    claims = [claim("users.js", line, "sql-injection")]
    found = check_rescan(bench.candidate({"users.js": change}, claims, origin), bench)
    assert found.result == result
    assert "CypherFix's own detector" in found.detail


@pytest.mark.usefixtures("_bubblewrap")
@pytest.mark.parametrize(("call", "verified"), [(".find('a')", True), ("", False)])
def test_javascript_rewrite_is_verified_when_a_test_executes_it(call, verified):
    bench = Bench(PROJECT | {"users.test.js": TEST % call})
    claims = (claim("users.js", 5, "sql-injection"),)
    made = propose(claims, bench.tree)
    candidate = Candidate(made.edits, claims, made.origin, keeps_behaviour=made.keeps_behaviour)
    verdict = judge(candidate, bench)
    assert (verdict.verified, verdict.failure) == (verified, None), verdict
