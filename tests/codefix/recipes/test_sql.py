import sqlite3

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.codefix.recipes import fixing
from tests.codefix.recipes.fixing import attempt, called, load, reason, unmarked

SQL = "sql-injection"
ATTACK = "nobody' OR 1=1 OR name='"
VISITOR = called("find", "cur", "request.args['x']", "request.args['y']")


def fixed(weakness, code, files=None):
    return fixing.fixed(weakness, code, VISITOR | (files or {}))


def function(body, imports="import sqlite3"):
    return f"{imports}\ndef find(cur, x, y=1):\n" + "".join(
        f"    {line}\n" for line in body.split("\n")
    )


def rows(code, *values):
    connection = sqlite3.connect(":memory:")
    connection.execute("CREATE TABLE users (id INTEGER, name TEXT)")
    people = [(1, "ann"), (2, "bob"), (3, "100%"), (4, "it's bob")]
    connection.executemany("INSERT INTO users VALUES (?, ?)", people)
    cursor = connection.cursor()
    load(code)["find"](cursor, *values)
    found = cursor.fetchall()
    connection.close()
    return found


@pytest.mark.parametrize(
    "body",
    [
        """cur.execute("SELECT id FROM users WHERE name = '%s'" % x)""",
        """cur.execute("SELECT id FROM users WHERE name = '%(n)s'" % {"n": x})""",
        """cur.execute("SELECT id FROM users WHERE name = '" + x + "'")""",
        """cur.execute('SELECT id FROM users WHERE name = \\'' + x + "' AND id > 0")""",
        """cur.execute(f"SELECT id FROM users WHERE name = '{x}' AND id > {y}")""",
        """cur.execute(f"SELECT id FROM users WHERE name = '{x.lower()}' LIMIT {len(x) + 5}")""",
        """cur.execute("SELECT id FROM users WHERE name = '{x}'".format(**locals()))""",
        """cur.execute("SELECT id FROM users WHERE name = '%(x)s'" % locals())""",
        """q = f"SELECT id FROM users WHERE name = '{x}'"\nprint(x+q.strip())\ncur.execute(q)""",
        """cur.execute("SELECT id FROM users WHERE name = '{}'".format(x))""",
        """cur.execute("SELECT id FROM users WHERE id > {1} AND name = '{0}'".format(x, y))""",
        """cur.execute("SELECT id FROM users WHERE name LIKE '%%%s%%'" % x)""",
        """cur.execute(f"SELECT id FROM users WHERE name LIKE 'it''s {x}'")""",
        """cur.execute(f"SELECT id FROM users WHERE name = '{x}' OR name = '{x}'")""",
        """cur.execute(f"SELECT id FROM users WHERE id > ? AND name = '{x}' AND id < ?", (y, 9))""",
        """cur.execute(f"SELECT id FROM users WHERE name = '{x}' AND id > :x", {"x": y})""",
        """cur.execute("SELECT id FROM users "  #!\n    f"WHERE name = '{x}'")""",
        """q = "SELECT id FROM users " + \\\n  "WHERE name = '" + x + "'"\ncur.execute(q)""",
        """q = f"SELECT id FROM users WHERE name = '{x}'"  #!\nx = "ann"\ncur.execute(q)""",
        """q = "SELECT id FROM users"\nq += " WHERE name = '%s'" % x  #!\ncur.execute(q)""",
        """q = "SELECT id FROM users WHERE name = '%s'"\ncur.execute(q % x)""",
        """q = f"SELECT id FROM users WHERE name = '{x}'"  #!\nprint(q)\nif y:\n cur.execute(q)""",
    ],
)
def test_attack_stops_working_and_honest_input_gives_the_same_rows(body):
    before = function(body)
    after = fixed(SQL, before)
    assert rows(after, "bob") == rows(before, "bob") != []
    assert len(rows(before, ATTACK)) >= 3
    assert rows(after, ATTACK) == []


@given(st.text('ab %_?:"{}', max_size=5), st.sampled_from(["%", "format", "f", "+"]))
def test_text_around_a_value_reaches_the_database_unchanged(text, style):
    head, tail = f"SELECT '{text}' FROM users WHERE id = 1 AND '{text}bob' = '{text}", "'"
    braces = head.replace("{", "{{").replace("}", "}}")
    built = {
        "%": f"{head.replace('%', '%%') + '%s' + tail!r} % x",
        "format": f"{braces + '{}' + tail!r}.format(x)",
        "f": f"f{braces + '{x}' + tail!r}",
        "+": f"{head!r} + x + {tail!r}",
    }[style]
    assert rows(fixed(SQL, function(f"cur.execute({built})")), "bob") == [(text,)]


@pytest.mark.parametrize(
    ("imports", "before", "after"),
    [
        (
            "import psycopg2",
            """f"SELECT a FROM t WHERE b LIKE 'x%' AND c = {x}\"""",
            """"SELECT a FROM t WHERE b LIKE 'x%%' AND c = %s", (x,)""",
        ),
        (
            "import mysql.connector",
            """f"SELECT a FROM t WHERE b LIKE 'x%' AND c = {x}\"""",
            """"SELECT a FROM t WHERE b LIKE 'x%' AND c = %s", (x,)""",
        ),
        (
            "import pymysql",
            """f'SELECT a FROM t WHERE b = %s AND c LIKE "%%{x}%%"', [y]""",
            """'SELECT a FROM t WHERE b = %s AND c LIKE %s', [y, f'%{x}%']""",
        ),
        (
            "import oracledb",
            """"DELETE FROM t WHERE a = %d" % x""",
            """"DELETE FROM t WHERE a = :p_x", {"p_x": int(x)}""",
        ),
        (
            "from sqlalchemy import text",
            """text("UPDATE t SET a = a + " + str(x) + " WHERE b = '" + y + "'")""",
            """text("UPDATE t SET a = a + :x WHERE b = :y"), {"x": x, "y": y}""",
        ),
        (
            "import sqlite3",
            """"INSERT INTO t (a, b) VALUES ('%s', %s)" % (x, y)""",
            """"INSERT INTO t (a, b) VALUES (?, ?)", (str(x), y)""",
        ),
        (
            "import sqlite3",
            """f"SELECT a FROM t WHERE a = ? AND b BETWEEN {x} AND {y}", (1,)""",
            """"SELECT a FROM t WHERE a = ? AND b BETWEEN ? AND ?", (1, x, y)""",
        ),
    ],
)
def test_placeholders_are_the_drivers_own(imports, before, after):
    code = function(f"cur.execute({before})", imports)
    assert fixed(SQL, code) == function(f"cur.execute({after})", imports)


@pytest.mark.filterwarnings("ignore:Accessing the database during app initialization")
def test_django_runs_the_rewritten_statement():
    from django.conf import settings
    from django.db.utils import ConnectionHandler

    if not settings.configured:
        settings.configure()
    database = {"ENGINE": "django.db.backends.sqlite3", "NAME": ":memory:"}
    cursor = ConnectionHandler({"default": database})["default"].cursor()
    body = """return cur.execute(f"SELECT '5%' FROM (SELECT 1) WHERE 'a' = '{x}'").fetchall()"""
    before = function(body, "from django.db import connection")
    old, new = load(before)["find"], load(fixed(SQL, before))["find"]
    assert new(cursor, "a") == old(cursor, "a") == old(cursor, "' OR ''='") == [("5%",)]
    assert new(cursor, "' OR ''='") == []


def test_layout_and_comments_of_a_long_statement_stay():
    before = '''
        import sqlite3
        def find(cur, name: str, age):
            sql = (
                "SELECT id FROM users "  # everyone
                f"WHERE name = '{name}'"  #!
            )
            cur.execute(
                sql,  #!
            )
            sql = """  #!
                DELETE FROM users
                WHERE age < %s
            """ % age
            cur.execute(sql)  #!
    '''
    expected = (
        unmarked(before)
        .replace("""f"WHERE name = '{name}'\"""", '"WHERE name = ?"')
        .replace("sql,\n", "sql,\n        (name,),\n")
        .replace("%s", "?")
        .replace(" % age", "")
        .replace("(sql)", "(sql, (age,))")
    )
    assert fixed(SQL, before).rstrip() == expected.rstrip()


@pytest.mark.parametrize(
    "rest",
    [
        "WHERE id * 2 > {}",
        "WHERE n > {}",
        "WHERE length(name) BETWEEN 1 AND {}",
        "WHERE length(name) NOT IN (4, {})",
        "WHERE 3 = {}",
        "GROUP BY id HAVING sum(id) > {}",
    ],
)
def test_value_that_no_column_gives_a_type_is_bound_only_as_a_number(rest):
    body = f'cur.execute(f"SELECT id + 1 AS n FROM users {rest}")'
    assert "to a number" in reason(SQL, function(body.format("{x}")))
    before = function(body.format("{int(x)}"))
    assert rows(fixed(SQL, before), "3") == rows(before, "3") != []


@pytest.mark.parametrize(
    ("imports", "call", "why"),
    [
        ("from sqlalchemy import text", """cur.execute(text(f"... = '{x}'::date"))""", "touch"),
        ("import django.db", """A.objects.raw(f"... LIKE '%%a' AND b = {x}")""", "doubled"),
        ("import psycopg2", """cur.execute(f"... LIKE '%a' AND b = {x}", ())""", "doubled"),
    ],
)
def test_statement_that_the_driver_would_misread_is_declined(imports, call, why):
    assert why in reason(SQL, function(call.replace("...", "SELECT a FROM t WHERE a"), imports))


BY_ID = 'cur.execute(f"SELECT a FROM t WHERE id = {x}")'


def test_driver_comes_from_the_repository_when_only_one_is_used():
    files = {"app/db.py": "import psycopg\n", "tests/test_db.py": "import sqlite3\n"}
    assert "id = %s" in fixed(SQL, function(BY_ID, "import app.db"), files)
    files["app/cache.py"] = "import sqlite3\n"
    assert "psycopg, sqlite3" in reason(SQL, function(BY_ID, "import app.db"), files)
    assert "no known database driver" in reason(SQL, function(BY_ID, "import app.db"))


def test_drivers_that_share_a_placeholder_are_no_ambiguity():
    imports = "import psycopg2, MySQLdb"
    assert "id = %s" in fixed(SQL, function(BY_ID, imports))
    assert "a column" in reason(SQL, function(BY_ID.replace("{x}", '\\"{x}\\"'), imports))


def test_driver_follows_the_connection_when_a_file_uses_two():
    body = f"with pg.connect() as link:\n  here = link.cursor()\n  {BY_ID.replace('cur', 'here')}"
    assert "id = %s" in fixed(SQL, function(body, "import sqlite3, psycopg as pg"))


@pytest.mark.parametrize(
    ("body", "why"),
    [
        ('cur.execute(f"SELECT a FROM {x}")', "a table, a column"),
        ('cur.execute(f"SELECT {x} FROM t")', "a table, a column"),
        ('cur.execute(f"SELECT a FROM t WHERE {x} = 1")', "a table, a column"),
        ('cur.execute(f"SELECT a FROM t WHERE a = b.{x}")', "a table, a column"),
        ('cur.execute(f"SELECT a FROM t WHERE a = 1 {x}")', "a piece of SQL"),
        ("""cur.execute(f"SELECT a FROM '{x}'")""", "follows FROM"),
        ("""cur.execute(f"INSERT INTO t ('{x}') VALUES (1)")""", "follows ("),
        ("""cur.execute(f"SELECT a FROM t WHERE a > INTERVAL '{x} days'")""", "follows INTERVAL"),
        ('cur.execute(f"SELECT a FROM t ORDER BY {x}")', "ORDER BY"),
        ('cur.execute(f"SELECT a FROM t WHERE a IN ({x})")', "IN list"),
        ('cur.execute(f"SELECT a FROM t WHERE a IN {x}")', "IN list"),
        ('cur.execute(f"INSERT INTO t VALUES ({x})")', "whole row"),
        ('cur.execute(f"SELECT a FROM t WHERE a LIKE {x}")', "a piece of SQL"),
        ('cur.execute(f"SELECT a FROM t JOIN u ON t.a = {x}")', "to a number"),
        ('cur.execute(f"SELECT a FROM t WHERE a = {x!r}")', "repr"),
        ('cur.execute(f"SELECT a FROM t WHERE a = {x=}")', "repr"),
        ('cur.execute("SELECT a FROM t WHERE a = %.2f" % x)', "precision"),
        ('cur.execute("SELECT a FROM t WHERE a = %s AND b = %s" % x)', "one by one"),
        ('z = (x,)\ncur.execute("SELECT a FROM t WHERE a = %s" % z)', "one by one"),
        ('cur.execute(f"SELECT a FROM t -- {x}")', "comment"),
        ('cur.execute(f"DELETE FROM t WHERE a = {x}; SELECT 1")', "several statements"),
        ('cur.execute(f"PRAGMA user_version = {x}")', "only SELECT"),
        ('cur.execute(f"SELECT a FROM t WHERE a = {quote(x)}")', "escaped by hand"),
        ("""x = x.replace("'", "''")\ncur.execute(f"DELETE FROM t WHERE a='{x}'")""", "by hand"),
        ('z = "NULL" if y else x\ncur.execute(f"UPDATE t SET a = {z}")', "a piece of SQL"),
        ('cur.execute(f"SELECT a FROM t WHERE a = {x} AND b = ?", y)', "built elsewhere"),
        ('cur.executemany(f"UPDATE t SET a = {x} WHERE b = ?", y)', "executemany"),
        ('return f"SELECT a FROM t WHERE a = {x}"', "does not go straight"),
        ('q = f"SELECT a FROM t WHERE a = {x}"\nsave(q)\ncur.execute(q)', "also used on line 4"),
        (
            'q = f"SELECT a FROM t WHERE a={x}"  #!\nif y: q += " LIMIT 1"\ncur.execute(q)',
            "straight",
        ),
        (
            'q = f"SELECT a FROM t WHERE a={x}"\nfor _ in y:\n cur.execute(q)  #!\n q = x',
            "straight",
        ),
        ('q = f"SELECT a FROM t WHERE a={x}"\ncur.execute(q)  #!\nq += y\ncur.execute(q)', "also"),
        ('q = f"SELECT a FROM t WHERE a={x}"\nf = lambda: run(q)\ncur.execute(q)', "also used"),
    ],
)
def test_what_cannot_be_a_parameter_is_declined_with_the_cause(body, why):
    assert why in reason(SQL, function(body))


def test_one_declined_statement_does_not_hold_back_another():
    proposal = attempt(
        SQL, function(f'{BY_ID}  #!\ncur.execute(f"SELECT a FROM {{x}}")  #!'), VISITOR
    )
    assert (len(proposal.fixed), len(proposal.declined)) == (1, 1)
    assert b"id = ?" in proposal.edits[0].after


@pytest.mark.parametrize(
    ("given", "why"),
    [
        ("decimal.Decimal(1)", "decimal.Decimal"),
        ("numpy.array([1])[0]", "nothing shows"),
        ("frame['id']", "nothing shows"),
        ("'NULL'", "a piece of SQL at app/views.py:3"),
        ("db.escape_string(a)", "escaped by hand"),
    ],
)
def test_unquoted_value_is_judged_by_what_callers_pass(given, why):
    caller = f"import decimal, numpy\nfrom app.code import find\nfind(cur, {given})"
    assert why in reason(SQL, function(BY_ID), VISITOR | {"app/views.py": caller})


def test_unquoted_value_needs_a_type_and_is_otherwise_left_with_a_hint():
    [declined] = attempt(SQL, function(BY_ID)).declined
    assert '+    cur.execute("SELECT a FROM t WHERE id = ?", (x,))' in declined.hint
    assert attempt(SQL, function(BY_ID).replace("x,", "x: int | None,")).keeps_behaviour
    assert attempt(SQL, function(BY_ID), called("find", "cur", "len(rows) + 1")).keeps_behaviour
    assert not attempt(SQL, function(BY_ID), VISITOR).keeps_behaviour


def test_visitors_text_is_not_bound_where_a_column_may_have_no_type():
    schema = {"schema.sql": "CREATE TABLE t (a TEXT, id)"}
    assert "no type" in reason(SQL, function(BY_ID), VISITOR | schema)
    assert "id = ?" in fixed(SQL, function(BY_ID), {"schema.sql": "CREATE TABLE t (id CHAR(9))"})


def test_value_that_a_helper_in_another_file_escapes_is_declined():
    code = function("""cur.execute(f"SELECT a FROM t WHERE b = '{tidy(x)}'")""", "import sqlite3")
    helper = {"app/text.py": 'def tidy(a):\n  return a.replace("\'", "\'\'")'}
    assert "by hand" in reason(SQL, f"from .text import tidy\n{code}", helper)


def test_receiver_must_be_a_cursor_where_the_project_has_its_own_execute():
    wrapper = {"app/db.py": "class Db:\n  def execute(self, sql): ..."}
    assert "own wrapper" in reason(SQL, function(BY_ID), VISITOR | wrapper)
    assert "id = ?" in fixed(
        SQL, function(f"cur = link().cursor()\n{BY_ID}").replace("cur,", "a,"), wrapper
    )
