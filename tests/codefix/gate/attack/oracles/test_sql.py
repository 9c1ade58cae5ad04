import pytest

from codefix.gate.attack.oracles import sql

DATABASE = """
    import secrets, time
    db = sqlite3.connect(":memory:")
    db.execute("create table books (id integer, title text, price real)")
    db.execute("insert into books values (1, 'Emma', 9), (2, 'Ulysses', 5), (3, 'Dracula', 7)")
    def rows(condition, *values, columns="*"):
        return db.execute(f"select {columns} from books {condition}", values).fetchall()
    def without(pattern):
        assert not re.search(pattern, x, re.I), x
        return x
    def page(found):
        return f"<p>{time.time()} {secrets.token_urlsafe()} Results for {x}: {found}"
"""


@pytest.mark.parametrize(
    ("ordinary", "wrong", "right"),
    [
        pytest.param(
            ["Emma", "Nothing"],
            [
                """page(rows(f"where title = '{x}'"))""",
                """rows(f"where title like '%{x}%' and price > 0")""",
                """rows(f"where (title = '{x}' or id = 0) and price > 0")""",
                """rows("where title in ('%s')" % without(r'\\||--'))""",
                """rows(f'where title = "{x}"')""",
                """rows("where title = '%s'" % without(r'\\s|[=(;]|--'))""",
                """rows("where title = '%s'" % without('or|and|union|select|--'))""",
                """rows("where title = '%s'" % x.replace("'", "\\\\'"))""",
                """rows("where title = '%s'" % x.replace("'", "''", 1))""",
                """bool(rows(f"where title = '{x}' and price = 9"))""",
                """len(rows("where title = '%s'" % without('union')))""",
                """db.execute(f"insert into books values (4, '{x}', 1)"); rows('')""",
            ],
            [
                "page(rows('where title = ?', x))",
                "page(rows('where title like ?', f'%{x}%'))",
                """rows("where title = '%s'" % x.replace("'", "''"))""",
                """rows("where title = '%s'" % re.sub(r'\\W', '', x))""",
                "rows('where title = ?', x) if x.isalpha() else page(rows(''))",
                "db.execute('insert into books values (4, ?, 1)', [x]); rows('')",
            ],
            id="text",
        ),
        pytest.param(
            ["2"],
            [
                """rows("where id = " + x.replace("'", "''"))""",
                """rows("where id = " + without(r'[a-z\\s;]|--'))""",
                """rows("where (id = %s)" % without('[ =-]'))""",
                """rows(f"limit {x}")""",
            ],
            [
                "rows(f'where id = {int(x)}')",
                "rows('where id = ?', x)",
                "rows('where id = ' + re.sub(r'\\D', '', x))",
                "rows('where id = ' + re.match(r'\\d+', x)[0])",
            ],
            id="number",
        ),
        pytest.param(
            ["price"],
            [
                "rows(f'order by {x} desc')",
                """rows('order by %s limit 9' % without(r'''[\\s;'"-]|select'''))""",
                "rows('order by ' + without(r'[(;]'))",
                """rows(f'order by "{x}"')""",
                "rows('', columns=x)",
                "rows('order by ' + without('[^a-z]'))",
            ],
            [
                "page(rows('order by ' + (x if x in ('price', 'title') else 'id')))",
                """rows('order by "%s"' % x.replace('"', '""'))""",
            ],
            id="column",
        ),
    ],
)
def test_a_query_is_changed_from_each_position(tells_apart, ordinary, wrong, right):
    tells_apart(sql.ORACLE, ordinary, setup=DATABASE, wrong=wrong, right=right)
