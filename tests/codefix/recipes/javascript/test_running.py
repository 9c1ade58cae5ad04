"""Run code in Node before and after its rewrite, on legitimate and on hostile input."""

import json
import sqlite3
import subprocess
from contextlib import closing

from cypherfix_core.weaknesses import Weakness
from tests.codefix.recipes.kit import Kit


def answers(folder, code, *inputs):
    requests = json.dumps([{"query": {"q": one}} for one in inputs])
    main = f"console.log(JSON.stringify({requests}.map(handle)))"
    (folder / "main.js").write_text(f"{code}\n{main}")
    return json.loads(subprocess.check_output(["node", "main.js"], cwd=folder))


def test_a_command_prints_the_same_and_runs_nothing_else(tmp_path):
    before = """
        const { execSync } = require('child_process');
        const handle = (req) => execSync(`printf '%s\\\\n' "to ${req.query.q}"`).toString();
    """
    after = Kit("main.js", Weakness.SHELL_INJECTION).fixed(before)
    assert answers(tmp_path, before, "a b", "$(echo c)") == ["to a b\n", "to c\n"]
    assert answers(tmp_path, after, "a b", "$(echo c)") == ["to a b\n", "to $(echo c)\n"]


def test_a_statement_finds_the_same_rows_and_no_others(tmp_path):
    (tmp_path / "node_modules").mkdir()
    (tmp_path / "node_modules/sqlite3.js").write_text(  # hands what it is given to Python's SQLite
        "exports.Database = class { all(...given) { return given } }"
    )
    before = """
        const sqlite3 = require('sqlite3'), db = new sqlite3.Database('a');
        const handle = (req) => db.all("SELECT a FROM t WHERE a LIKE '" + req.query.q + "''%'");
    """
    after = Kit("main.js", Weakness.SQL_INJECTION).fixed(before)
    with closing(sqlite3.connect(":memory:")) as database:
        database.executescript("CREATE TABLE t (a); INSERT INTO t VALUES ('O''Hara'), ('Li')")
        counts = [
            len(database.execute(*given).fetchall())
            for code in (before, after)
            for given in answers(tmp_path, code, "O", "' OR 1 OR '")
        ]
    assert counts == [1, 2, 1, 0]


def test_random_values_keep_their_range_in_node_and_in_a_page(tmp_path):
    draw = "const handle = (req) => { req.session = {}; return req.session.a = 9 * Math.random() }"
    for setup in ("const os = require('os');", "// window.name"):
        after = Kit("main.js", Weakness.WEAK_RANDOM).fixed(f"{setup}\n{draw}")
        assert {int(one) for one in answers(tmp_path, after, *range(400))} == set(range(9))
