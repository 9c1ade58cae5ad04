import pytest

from cypherfix_core.weaknesses import Weakness
from tests.codefix.recipes.kit import Kit

kit = Kit("app/users.js", Weakness.SQL_INJECTION)
typed = Kit("app/users.ts", Weakness.SQL_INJECTION)

PG = "const { Pool } = require('pg');\nconst db = new Pool();"
MYSQL = "import mysql from 'mysql2';\nconst db = mysql.createPool({});"
SQLITE = "const db = new (require('sqlite3').verbose().Database)('a');"
BETTER = "import Database from 'better-sqlite3';\nconst db = new Database('a');"
SEQUELIZE = "const S = require('sequelize');\nconst db = new S('a');"
KNEX = "const db = require('knex')({});"
QUERY = "db.query(`SELECT a FROM t WHERE b = '${b}'`)"
BOUND = "db.query('SELECT a FROM t WHERE b = $1', [String(b)])"


def handler(setup, body):
    return f"{setup}\nexport async function handle(req, b, c) {{\n  {body}\n}}\n"


@pytest.mark.parametrize(
    ("setup", "before", "after"),
    [
        (PG, QUERY, BOUND),
        (
            PG,
            "db.query(`SELECT a FROM t WHERE b LIKE '%${b}%' AND c = $1`, [c])",
            "db.query('SELECT a FROM t WHERE b LIKE $2 AND c = $1', [c, `%${b}%`])",
        ),
        (
            MYSQL,
            'db.query(`SELECT a FROM t WHERE b = "${b}" AND c = ?`, [c], () => {})',
            "db.query('SELECT a FROM t WHERE b = ? AND c = ?', [String(b), c], () => {})",
        ),
        (
            MYSQL,
            "db.query('SELECT a FROM t WHERE id = ' + req.params.id + ' LIMIT ' + req.query.n)",
            "db.query('SELECT a FROM t WHERE id = ? LIMIT ?', "
            "[String(req.params.id), Number(req.query.n)])",
        ),
        (
            SQLITE,
            "db.all('SELECT a FROM t WHERE b = \\'' + b + '\\' AND c = \\'\\t\\'', (e, r) => r)",
            "db.all('SELECT a FROM t WHERE b = ? AND c = \\'\\t\\'', ['' + b], (e, r) => r)",
        ),
        (
            BETTER,
            "db.prepare(`DELETE FROM t WHERE b = '${b.trim()}'`).run()",
            "db.prepare('DELETE FROM t WHERE b = ?').run(b.trim())",
        ),
        (
            SEQUELIZE,
            "db.query(`SELECT a FROM t WHERE b<'${b}'`, { plain: true })",
            "db.query('SELECT a FROM t WHERE b< ?', { plain: true, replacements: [String(b)] })",
        ),
        (
            KNEX,
            "db('t').select().whereRaw(`b = '${b}'`)",
            "db('t').select().whereRaw('b = ?', [String(b)])",
        ),
        (
            f"{PG}\nconst TABLE = 't';",
            "let q = `SELECT a FROM ${TABLE}`;\n  q += ` WHERE b = '${b}'`;\n  console.log(q);\n"
            "  const client = await db.connect();\n  client.query(q);",
            "let q = `SELECT a FROM ${TABLE}`;\n  q += ' WHERE b = $1';\n  console.log(q);\n"
            "  const client = await db.connect();\n  client.query(q, [String(b)]);",
        ),
        (
            PG,
            "db.query(\n    `UPDATE t SET b = '${b}'\n     WHERE c = 1`,\n  )",
            "db.query(\n    `UPDATE t SET b = $1\n     WHERE c = 1`,\n    [String(b)],\n  )",
        ),
    ],
)
def test_values_become_parameters(setup, before, after):
    kit.check(handler(setup, before), handler(setup, after))


@pytest.mark.parametrize(
    ("setup", "other"),
    [
        ("const db = require('../db');", f"{PG}\nmodule.exports = db;"),
        ("const { db } = require('../db');", f"{PG}\nmodule.exports = {{ db }};"),
        (
            "const { db } = require('../db');",
            f"{PG}\nconst x = {{}}; x.db = db; module.exports = x",
        ),
        ("import db from '../db/index.js';", f"{PG}\nexport default db;"),
        ("import { pool as db } from '../db';", f"{PG}\nexport {{ db as pool }};"),
        ("import * as db from '../db';", f"{PG}\nexport const query = (a, b) => db.query(a, b);"),
        ("import type { Pool } from 'pg';\nlet db: Pool;", ""),
    ],
)
def test_the_driver_is_followed_through_other_files(setup, other):
    typed.check(handler(setup, QUERY), handler(setup, BOUND), {"db/index.ts": other})


@pytest.mark.parametrize(
    ("setup", "body", "reason"),
    [
        ("const db = require('./cache');", QUERY, "cannot be traced"),
        (PG, f"c.forEach((db) => {QUERY})", "cannot be traced"),
        (f"{PG}\nconst w = {{ query: (q) => db.query(q) }};", f"w{QUERY[2:]}", "cannot be traced"),
        (PG, "db.query(`SELECT a FROM ${b}`)", "supplies a table"),
        (MYSQL, "db.query(`SELECT a FROM t WHERE paid = ${req.query.paid}`)", "outside quotes"),
        (MYSQL, "db.query(`SELECT a FROM t WHERE id = ${b}`)", "outside quotes"),
        (MYSQL, "db.query(`SELECT a FROM t WHERE price = ${b.round()}`)", "outside quotes"),
        (MYSQL, "db.query(`SELECT '?' FROM t WHERE b = '${b}'`)", "for a placeholder"),
        (MYSQL, "db.execute(`SELECT a FROM t LIMIT ${req.query.n}`)", "refuses a number"),
        (PG, "db.query(`SELECT a FROM t WHERE b = concat('x', '${b}')`)", "parameter's type"),
        (PG, "db.query(`SELECT a FROM t WHERE ('${b}' IS NULL)`)", "parameter's type"),
        (PG, f"b = b.replace(/'/g, `''`); {QUERY}", "escaped by hand"),
        (f"{PG}\nconst f = (s) => s.split(`'`).join(`''`);", f"b = f(c); {QUERY}", "by hand"),
        (PG, f"{QUERY[:-1]}, c)", "not listed"),
        (SEQUELIZE, f"{QUERY[:-1]}, {{ ...c }})", "built elsewhere"),
        (BETTER, "return db.prepare(`SELECT a FROM t WHERE b = '${b}'`)", "run elsewhere"),
        (PG, "let q = 'SELECT a FROM t'; if (b) q += ` WHERE b = '${b}'`; db.query(q)", "branches"),
        (PG, f"const q = {QUERY[9:-1]}; b = c; db.query(q)", "may change"),
        (PG, f"const q = {QUERY[9:-1]}; c.map((b) => db.query(q))", "may change"),
        (PG, f"for (var b of c) {{ const q = {QUERY[9:-1]}; c(() => db.query(q)) }}", "may change"),
        (f"{MYSQL}\ndb.config.queryFormat = f;", QUERY, "queryFormat"),
        (PG, f"const q = {QUERY[9:-1]}; db.query(q); return q", "reads `q` too"),
    ],
)
def test_what_could_behave_differently_is_declined(setup, body, reason):
    assert reason in kit.declined(handler(setup, body)).reason


def test_callers_show_whether_a_value_outside_quotes_is_a_number():
    code = f"{MYSQL}\nexport const find = (id) => db.query(`SELECT a FROM t WHERE id = ${{id}}`);\n"
    caller = "import { find } from './users.js';\nexport const get = (req) => find(%s);"
    assert not kit.attempt(code, {"app/a.js": caller % "req.params.id"}).keeps_behaviour
    assert "[String(id)]" in kit.fixed(code, {"app/a.js": caller % "req.params.id"})
    assert "[String(id)]" in kit.declined(code, {"app/a.js": caller % "`'${req.body.id}'`"}).hint


@pytest.mark.parametrize(
    "body",
    [
        "db.query(`SELECT a FROM t WHERE b = ${Number(b)}`)",
        "db.query(sql`SELECT a FROM t WHERE b = ${b}`)",
        "db.query('SELECT a ' + 'FROM t')",
        "for (let i = 0; i < 9; i++) db.query(`SELECT a FROM t WHERE b = ${i}`)",
        "db.query(`SELECT a FROM t WHERE b = '${b === 1}' AND c < '${c.toISOString()}'`)",
        "c.query(`SELECT a FROM t WHERE b = '${b}'`)",
    ],
)
def test_the_scan_reports_only_what_can_be_injected(body):
    assert kit.detected(handler(PG, f"{body};\n  {QUERY}")) == [5]
