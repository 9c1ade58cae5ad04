import pytest

from cypherfix_core.weaknesses import Weakness
from tests.codefix.recipes.java.code import PATH, java, pom
from tests.codefix.recipes.kit import Kit

kit = Kit(PATH, Weakness.SQL_INJECTION, pom("com.mysql:mysql-connector-j:8.3.0"))
POSTGRES = "org.postgresql:postgresql:42.7.3"
RUN = "Statement s = db.createStatement();\ns.executeQuery(sql);"
BY_NAME = """String sql = "SELECT id FROM users WHERE name = '" + name + "'";\n"""


def jdbc(body, imports="java.sql.*", parameters="Connection db, String name, int id", **more):
    return java(body, imports, parameters=parameters, **more)


REWRITES = {
    "in the call": (
        """
        Statement s = db.createStatement();
        s.executeQuery("SELECT a FROM t WHERE b LIKE '%" + name + "%' AND c = " + id);
        """,
        """
        PreparedStatement s = db.prepareStatement("SELECT a FROM t WHERE b LIKE ? AND c = ?");
        s.setString(1, "%" + name + "%");
        s.setInt(2, id);
        s.executeQuery();
        """,
    ),
    "built after the statement": (
        """
        Statement s = null;
        s = db.createStatement(1004, 1007);
        String sql = "SELECT \\"\\u00e9\\" FROM t WHERE b = '" + name + "'\\n"
            + "ORDER BY a"; // newest last
        System.out.println("Running " + sql);
        s.executeQuery(sql);
        """,
        """
        PreparedStatement s = null;
        String sql = "SELECT \\"\\u00e9\\" FROM t WHERE b = ?\\n"
            + "ORDER BY a"; // newest last
        System.out.println("Running " + sql);
        s = db.prepareStatement(sql, 1004, 1007);
        s.setString(1, String.valueOf(name));
        s.executeQuery();
        """,
    ),
    "builder": (
        """
        StringBuilder sql = new StringBuilder("DELETE FROM t WHERE b = '");
        sql.append(name);
        sql.append("' AND c = '").append(id).append("' AND d = 1");
        Statement s = db.createStatement();
        s.execute(sql.toString());
        """,
        """
        StringBuilder sql = new StringBuilder("DELETE FROM t WHERE b = ?");
        sql.append(" AND c = ?").append(" AND d = 1");
        PreparedStatement s = db.prepareStatement(sql.toString());
        s.setString(1, String.valueOf(name));
        s.setString(2, String.valueOf(id));
        s.execute();
        """,
    ),
    "extended by assignment": (
        """
        String sql = "DELETE FROM t WHERE b = '";
        sql = sql + name + "'";
        sql = sql + " AND c = " + id;
        Statement s = db.createStatement();
        s.execute(sql);
        """,
        """
        String sql = "DELETE FROM t WHERE b = ?";
        sql = sql + " AND c = ?";
        PreparedStatement s = db.prepareStatement(sql);
        s.setString(1, String.valueOf(name));
        s.setInt(2, id);
        s.execute();
        """,
    ),
    "rows as a resource": (
        """
        String sql = String.format("SELECT a %% 2 FROM t WHERE b = '%s'", name);
        try (Statement s = db.createStatement();
             ResultSet rows = s.executeQuery(sql)) {
            rows.next();
        } finally {
            db.close();
        }
        """,
        """
        String sql = "SELECT a % 2 FROM t WHERE b = ?";
        try (PreparedStatement s = db.prepareStatement(sql)) {
            s.setString(1, String.valueOf(name));
            try (ResultSet rows = s.executeQuery()) {
                rows.next();
            }
        } finally {
            db.close();
        }
        """,
    ),
    "prepared already": (
        """
        PreparedStatement s = db.prepareStatement("UPDATE t SET a = ? WHERE b = '" + name + "'");
        s.setInt(1, id);
        """,
        """
        PreparedStatement s = db.prepareStatement("UPDATE t SET a = ? WHERE b = ?");
        s.setString(2, String.valueOf(name));
        s.setInt(1, id);
        """,
    ),
    "shared statement and variable": (
        """
        Statement s = db.createStatement();
        String sql = "DELETE FROM t";
        s.execute(sql);
        sql = "INSERT INTO t VALUES ('" + name + "')";
        s.execute(sql);
        """,
        """
        Statement s = db.createStatement();
        String sql = "DELETE FROM t";
        s.execute(sql);
        sql = "INSERT INTO t VALUES (?)";
        try (PreparedStatement prepared = s.getConnection().prepareStatement(sql)) {
            prepared.setString(1, String.valueOf(name));
            prepared.execute();
        }
        """,
    ),
}


@pytest.mark.parametrize("case", REWRITES)
def test_values_become_parameters(case):
    kit.check(*map(jdbc, REWRITES[case]))


def test_the_import_of_statement_gives_way_to_that_of_prepared_statement():
    fixed = kit.fixed(jdbc(BY_NAME + RUN, "java.sql.Connection java.sql.Statement"))
    assert fixed.startswith("import java.sql.Connection;\nimport java.sql.PreparedStatement;\n\n")


@pytest.mark.parametrize("marked", [0, 1, 2])
def test_a_finding_may_point_at_where_the_statement_is_built_prepared_or_run(marked):
    lines = [BY_NAME.strip(), "PreparedStatement s = db.prepareStatement(sql);", "s.execute();"]
    lines[marked] += "  //!"
    assert "s.setString(1, " in kit.fixed(jdbc("\n".join(lines)))


def test_a_template_takes_the_values_after_its_mapper():
    code = java(
        BY_NAME + "this.jdbc.query(sql, this::row);",
        "org.springframework.jdbc.core.JdbcTemplate",
        members="JdbcTemplate jdbc;",
        parameters="@RequestParam String name",
    )
    assert "this.jdbc.query(sql, this::row, name);" in kit.fixed(code)


def test_postgresql_still_infers_the_type_of_a_quoted_value():
    fixed = kit.fixed(jdbc(BY_NAME + RUN), pom(POSTGRES))
    assert "s.setObject(1, String.valueOf(name), Types.OTHER);" in fixed


@pytest.mark.parametrize(
    "files", [pom(), pom("com.oracle:ojdbc8:21.1"), pom(POSTGRES, "com.h2database:h2:2.2")]
)
def test_the_rewrite_is_only_a_hint_if_the_database_may_compare_differently(files):
    assert "+        s.executeQuery();" in kit.declined(jdbc(BY_NAME + RUN), files).hint


def test_a_parameter_whose_type_postgresql_cannot_infer_is_declined():
    code = jdbc(BY_NAME.replace("= '", "LIKE concat('").replace('"\'";', "\"', '%')\";") + RUN)
    assert kit.fixed(code)
    assert "cast it" in kit.declined(code, pom(POSTGRES)).reason


@pytest.mark.parametrize(
    ("declared", "is_reported"),
    [
        ('String v = id > 0 ? "open" : Status.CLOSED;', False),
        ("UUID v = UUID.fromString(name);", False),
        ("boolean v = name.isEmpty();", False),
        ('String v = id > 0 ? "open" : name;', True),
        ('String v = "open";\nv += name;', True),
    ],
)
def test_the_scan_reports_only_a_value_that_may_hold_a_quote(declared, is_reported):
    code = jdbc(f"{declared}\n{BY_NAME.replace('+ name', '+ v')}{RUN}")
    assert bool(kit.detected(code)) == is_reported


def test_an_unquoted_request_parameter_is_bound_without_a_promise():
    built = 'String sql = "SELECT a FROM t WHERE b = " + request.getParameter("b");\n'
    proposal = kit.attempt(jdbc(built + RUN))
    assert proposal.fixed
    assert not proposal.keeps_behaviour
    assert kit.attempt(jdbc(BY_NAME + RUN)).keeps_behaviour


@pytest.mark.parametrize(
    ("body", "reason"),
    [
        ('String sql = "SELECT a FROM t WHERE b = " + name;\n' + RUN, "outside quotes"),
        ('String sql = "SELECT a FROM " + name;\n' + RUN, "a table"),
        ("""name = name.replace("'", "''");\n""" + BY_NAME + RUN, "escaped by hand"),
        (BY_NAME + 'name = "other";\n' + RUN, "may change `name`"),
        (BY_NAME.replace("+ name", "+ user.name()") + "user.rename();\n" + RUN, "may change"),
        (BY_NAME + 'if (id > 0) {\n    sql += " AND c = 1";\n}\n' + RUN, "branches"),
        (BY_NAME + 'if (id > 0) {\n    sql = "SELECT 1";\n}\n' + RUN, "branches"),
        (BY_NAME + 'if (id > 0) {\n    sql = sql + " AND c = 1";\n}\n' + RUN, "branches"),
        (BY_NAME + RUN + "\naudit(sql);", "also uses `sql`"),
        (BY_NAME + RUN + '\ns.executeQuery("SELECT 1").next();\ns.getWarnings();', "other statem"),
        (BY_NAME + RUN + "\nconfigure(s);", "passes `s` on"),
        (BY_NAME + "Statement s = db.createStatement(), t;\ns.execute(sql);", "of its own"),
        (BY_NAME + "Statement s = db.createStatement();\nif (id > 0) s.execute(sql);", "beside"),
        (BY_NAME + RUN.replace("(sql)", "(sql /* slow */)"), "comment"),
        (BY_NAME + RUN.replace("\n", "\ncreateTables(db);\n"), "schema"),
        (
            BY_NAME + RUN.replace("\n", '\nother.execute("CREATE TABLE users (id INT)");\n'),
            "schema",
        ),
        (BY_NAME + RUN.replace("\n", "\ntry {\n") + "\n} catch (SQLException e) {}", "`try`"),
        (
            "Statement s = null;\ntry {\ns = db.createStatement();\nif (id < 0) return;\n"
            + BY_NAME
            + "s.execute(sql);\n} finally {\ns.close();\n}",
            "build that first",
        ),
        (
            """db.prepareStatement("UPDATE t SET a = '" + name + "' WHERE b = ?");""",
            "renumbered",
        ),
    ],
)
def test_what_could_change_the_rows_is_declined(body, reason):
    assert reason in kit.declined(jdbc(body)).reason


def test_a_constant_that_the_prepared_statement_could_not_see_is_declined():
    body = """
        Statement s = db.createStatement();
        final String table = "t";
        s.execute("DELETE FROM " + table + " WHERE a = '" + name + "'");
    """
    assert "declare it first" in kit.declined(jdbc(body)).reason


def test_the_result_of_a_method_that_may_be_generic_is_joined_and_not_converted():
    code = jdbc(BY_NAME.replace("+ name", '+ row.get("a")') + RUN)
    assert 's.setString(1, "" + row.get("a"));' in kit.fixed(code)


def test_a_value_that_a_caller_may_have_escaped_is_declined():
    files = {"src/main/java/Web.java": """app.run(db, name.replace("'", "''"), 1);"""}
    assert "Web.java" in kit.declined(jdbc(BY_NAME + RUN), files).reason


def test_the_scan_reports_text_but_neither_numbers_nor_constants_nor_other_statements():
    assert kit.detected(jdbc(BY_NAME + RUN)) == [7]
    assert kit.detected(jdbc(BY_NAME.replace("+ name", "+ id") + RUN)) == []
    assert (
        kit.detected(jdbc('final String who = "a";\n' + BY_NAME.replace("+ name", "+ who") + RUN))
        == []
    )
    assert (
        kit.detected(
            jdbc(BY_NAME + "s.execute(sql);", "java.sql.* cql.Statement", members="Statement s;")
        )
        == []
    )
