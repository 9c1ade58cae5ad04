import json
import shutil
import sqlite3
import subprocess

import pytest
from msgspec.structs import replace

from codefix.recipes.catalog import propose
from cypherfix_core.weaknesses import Weakness, classify
from tests.codefix.recipes.fixing import finding
from tests.codefix.recipes.go.cases import FIXES, MODULE, MYSQL, POSTGRES
from tests.codefix.recipes.kit import Kit
from tests.components import require
from tests.trees import MemoryTree

SQL, SHELL, RANDOM = Weakness.SQL_INJECTION, Weakness.SHELL_INJECTION, Weakness.WEAK_RANDOM
TLS, VERSION = Weakness.TLS_UNVERIFIED, Weakness.WEAK_TLS_VERSION
TIMEOUT, HTTP_ONLY = Weakness.NO_SERVER_TIMEOUT, Weakness.COOKIE_NOT_HTTPONLY
IMPORTS = "crypto/tls database/sql fmt math/rand net/http os/exec strings github.com/jmoiron/sqlx"
CLIENT = "c := http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{%s}}}; "
UNVERIFIED = CLIENT % "InsecureSkipVerify: true"
SELECT = '"SELECT a FROM t WHERE b = \'" + v + "\'"'
COOKIE = 'http.SetCookie(w, &http.Cookie{Name: "sid"})'


def kit(weakness, files=MYSQL):
    return Kit("shop.go", weakness, MODULE | files)


def program(body):
    """`; ` in the body starts a new line."""
    paths = IMPORTS.split() + ["github.com/jackc/pgx/v5"] * body.startswith("p.")
    imports = "".join(f'\t"{one}"\n' for one in paths)
    head = "func f(db *sql.DB, x *sqlx.DB, p *pgx.Conn, r *http.Request, v string)"
    body = body.replace("; ", "\n\t")
    return f"package shop\n\nimport (\n{imports})\n\n{head} {{\n\t{body}\n}}\n"


@pytest.mark.parametrize("name", FIXES)
def test_a_flaw_is_found_and_fixed(name):
    weakness, before, after, files = FIXES[name]
    kit(weakness, files).check(before, after)


def test_every_fix_compiles_and_is_as_gofmt_has_it(tmp_path):
    require(shutil.which("go"), "Go is not installed")
    (tmp_path / "go.mod").write_text(MODULE["go.mod"])
    for number, (weakness, before, _, files) in enumerate(FIXES.values()):
        (tmp_path / f"p{number}").mkdir()
        (tmp_path / f"p{number}/shop.go").write_text(kit(weakness, files).fixed(before))
    for command in (["gofmt", "-d", "."], ["go", "build", "./..."]):
        ran = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
        assert (ran.returncode, ran.stdout + ran.stderr) == (0, "")


def test_a_command_reads_ordinary_names_as_before_and_runs_no_other(tmp_path):
    require(shutil.which("go"), "Go is not installed")
    before = """package main
import (
\t"os"
\t"os/exec"
)
func main() {
\tfor _, name := range os.Args[1:] {
\t\tout, _ := exec.Command("sh", "-c", "cat '"+name+"'").Output()
\t\tos.Stdout.Write(out)
\t}
}
"""
    (tmp_path / "a note").write_text("ordinary ")
    outputs = []
    for code in (before, kit(SHELL).fixed(before)):
        (tmp_path / "main.go").write_text(code)
        command = ["go", "run", "main.go", "a note", "x'; printf 'injected"]
        outputs.append(subprocess.check_output(command, cwd=tmp_path, text=True))
    assert outputs == ["ordinary injected", "ordinary "]


def test_a_query_finds_the_same_rows_and_no_longer_all_of_them(tmp_path):
    """Go has no database of its own, so its driver prints each query for SQLite to run."""
    require(shutil.which("go"), "Go is not installed")
    before = """package main
import (
\t"database/sql"
\t"database/sql/driver"
\t"encoding/json"
\t"fmt"
\t"os"
)
type printer struct{ driver.Conn }
func (p printer) Open(string) (driver.Conn, error) { return p, nil }
func (printer) Query(text string, values []driver.Value) (driver.Rows, error) {
\tjson.NewEncoder(os.Stdout).Encode([]any{text, values})
\treturn nil, os.ErrClosed
}
func main() {
\tsql.Register("printer", printer{})
\tdb, _ := sql.Open("printer", "")
\tfor _, name := range os.Args[1:] {
\t\tdb.Query(fmt.Sprintf("SELECT id FROM t WHERE name LIKE '%s%%' AND id > ?", name), 1)
\t}
}
"""
    database = sqlite3.connect(":memory:")
    database.execute("CREATE TABLE t (id INTEGER, name TEXT)")
    database.execute("INSERT INTO t VALUES (1, 'ann'), (2, 'anna'), (3, 'bob')")
    found = []
    for code in (before, kit(SQL).fixed(before)):
        (tmp_path / "main.go").write_text(code)
        command = ["go", "run", "main.go", "ann", "%' OR '' = '"]
        for line in subprocess.check_output(command, cwd=tmp_path, text=True).splitlines():
            found.append([number for (number,) in database.execute(*json.loads(line))])
    database.close()
    assert found == [[2], [1, 2, 3], [2], []]


@pytest.mark.parametrize("name", FIXES)
def test_a_byte_order_mark_and_other_scripts_change_nothing(name):
    weakness, before, after, files = FIXES[name]
    head = "\ufeff// Größe 大小\n"
    kit(weakness, files).check(head + before, head + after)


@pytest.mark.parametrize(
    ("call", "after"),
    [
        (f"x.Get(&row, {SELECT})", 'x.Get(&row, "SELECT a FROM t WHERE b = ?", v)'),
        (f"x.SelectContext(c, &rows, {SELECT})", '&rows, "SELECT a FROM t WHERE b = ?", v)'),
        (f"p.QueryRow(c, {SELECT})", 'p.QueryRow(c, "SELECT a FROM t WHERE b = $1", v)'),
    ],
)
def test_sqlx_and_pgx_get_their_own_arguments(call, after):
    assert after in kit(SQL).fixed(program(call))


def test_a_value_and_a_database_are_followed_into_other_packages():
    store = """package store
        import (
            "database/sql"
            "net/http"
            _ "github.com/lib/pq"
        )
        var DB *sql.DB
        func User(r *http.Request) string { return r.FormValue("id") }
    """
    code = """
        package shop

        import "shop/store"

        func handle(r *Request) { load(store.User(r)) }
        func load(id string) { store.DB.Query("SELECT a FROM t WHERE id = " + id) }
    """
    sql = kit(SQL, {"store/store.go": store})
    assert 'WHERE id = $1", id)' in sql.fixed(code)
    assert not sql.attempt(code).keeps_behaviour
    assert sql.declined(code + '    func latest() { load("MAX(id)") }\n').hint


@pytest.mark.parametrize(
    ("weakness", "body", "reason"),
    [
        (SQL, 'db.Query("SELECT a FROM " + v)', "table"),
        (SQL, 'db.Query("SELECT a FROM t WHERE b = " + v)', "outside quotes"),
        (SQL, 'db.Query("SELECT a FROM t LIMIT " + r.FormValue("n"))', "number"),
        (SQL, """db.Query(fmt.Sprintf("SELECT a FROM t WHERE b = '%5s'", v))""", "formatted"),
        (SQL, f"""v := strings.ReplaceAll(v, "'", "''"); db.Query({SELECT})""", "escaped"),
        (SQL, 'db.Query(fmt.Sprintf("SELECT a FROM t WHERE b = %d", big()))', "type"),
        (SQL, """p.Query(c, "SELECT a FROM t WHERE b = concat('" + v + "', c)")""", "concat"),
        (SQL, f"""v += "' OR b = '" + other; db.Query({SELECT})""", "quoted"),
        (SQL, f"rows, _ := db.Query({SELECT}); rows.Columns()", "any type"),
        (SQL, f"db.Prepare({SELECT})", "prepared"),
        (SQL, f"db.Query({SELECT}, rest...)", "own arguments"),
        (SQL, f'q := {SELECT}; v = "other"; db.Query(q)', "may change"),
        (SQL, f"q := {SELECT}; db.Query(q); cache(q)", "elsewhere"),
        (SQL, f'q := {SELECT}; if all {{ q += " OR 1" }}; db.Query(q)', "branches"),
        (SQL, f"q := {SELECT}; defer func() {{ db.Query(q) }}()", "branches"),
        (SQL, f"search.Query({SELECT})", "has no"),
        (SHELL, 'exec.Command("sh", "-c", v)', "program itself"),
        (SHELL, 'exec.Command("sh", "-c", "ls "+v)', "one word"),
        (SHELL, 'exec.Command("sh", "-c", "ls "+v+" | wc")', "pipe"),
        (SHELL, 'w := "*.log"; exec.Command("sh", "-c", "ls "+w)', "expands"),
        (SHELL, """c := exec.Command("sh", "-c", "tool '"+v+"'"); c.Env = env""", "PATH"),
        (SHELL, """exec := other(); exec.Command("sh", "-c", "ls '"+v+"'")""", "has no"),
        (TLS, UNVERIFIED + "c.Get(v)", "public hosts"),
        (TLS, UNVERIFIED + 'c.Get("https://10.0.0.1/")', "public hosts"),
        (TLS, UNVERIFIED + 'c.Get("https://example.com" + v)', "public hosts"),
        (TLS, UNVERIFIED + 'c.Get("https://example.com/"); keep(c)', "public hosts"),
        (TLS, f'if lax {{ {UNVERIFIED}c.Get("https://example.com/") }}', "condition"),
        (TLS, CLIENT % "InsecureSkipVerify: true, VerifyPeerCertificate: pin", "itself"),
        (TLS, CLIENT % "InsecureSkipVerify: lax", "has no"),
        (VERSION, CLIENT % "MinVersion: tls.VersionTLS10", "by name"),
        (VERSION, CLIENT % "MaxVersion: tls.VersionTLS11", "caps"),
        (TIMEOUT, "s := &http.Server{}; s.ReadTimeout = limit", "later"),
        (TIMEOUT, "s := &http.Server{ReadTimeout: limit}", "has no"),
        (TIMEOUT, "if ready() && http.ListenAndServe(v, nil) != nil {}", "inside other code"),
        (RANDOM, "sleep(rand.Intn(9))", "nothing shows"),
        (RANDOM, "for { v = hosts[rand.Intn(len(hosts))] }", "nothing shows"),
        (RANDOM, 'rand.Seed(1); for { b[0] = "0123456789"[rand.Intn(10)] }', "repeat"),
        (RANDOM, "g := rand.New(rand.NewSource(1)); g.Intn(9)", "repeat"),
        (HTTP_ONLY, COOKIE, "never reads"),
        (HTTP_ONLY, COOKIE.replace('"sid"', "v"), "not known"),
        (Weakness.COOKIE_NOT_SECURE, COOKIE, "plain HTTP"),
    ],
)
def test_what_may_change_legitimate_behaviour_is_declined(weakness, body, reason):
    assert reason in kit(weakness).declined(program(body)).reason


@pytest.mark.parametrize("files", [{}, MYSQL | {"other.go": POSTGRES["store/driver.go"]}])
def test_no_placeholder_is_guessed(files):
    assert "driver" in kit(SQL, files).declined(program(f"db.Query({SELECT})")).reason


def test_the_go_line_decides_what_is_safe():
    old = {"go.mod": "module shop\n\ngo 1.21\n"}
    _, config, _, _ = FIXES["the lowest version is stated"]
    assert kit(VERSION).attempt(config).keeps_behaviour
    assert not kit(VERSION, old).attempt(config).keeps_behaviour
    _, token, _, _ = FIXES["random bytes come from the system"]
    assert "can fail" in kit(RANDOM, old).declined(token).reason


@pytest.mark.parametrize(
    ("weakness", "body", "is_reported"),
    [
        (SQL, f"db.Query({SELECT})", True),
        (SQL, f'w := "a"; if lax {{ w = "b" }}; db.Query({SELECT.replace("v", "w")})', False),
        (SQL, f'w := "a"; if lax {{ w = v }}; db.Query({SELECT.replace("v", "w")})', True),
        (SQL, "var w bool; db.Query(fmt.Sprintf(`SELECT a FROM t WHERE b = '%v'`, w))", False),
        (SQL, 'db.Query(fmt.Sprintf("SELECT a FROM t WHERE b = %d", 7))', False),
        (SQL, 'db.Query("SELECT a FROM t WHERE b < " + now())', False),
        (SHELL, 'exec.Command("sh", "-c", "ls "+v+" | wc")', True),
        (SHELL, 'exec.Command("sh", "-c", v)', False),
        (SHELL, 'w := "/tmp"; exec.Command("sh", "-c", "ls "+w)', False),
        (TLS, UNVERIFIED, True),
        (TLS, f"if lax {{ {UNVERIFIED} }}", False),
        (VERSION, CLIENT % "MinVersion: tls.VersionTLS10", True),
        (VERSION, CLIENT % "", False),
        (RANDOM, "sleep(rand.Intn(9))", False),
    ],
)
def test_the_scan_reports_only_real_flaws(weakness, body, is_reported):
    assert bool(kit(weakness).detected(program(body))) == is_reported


def test_an_address_that_a_condition_guards_is_not_worked_out_ahead_of_it():
    code = program('if v != "" && http.ListenAndServe(v[1:], nil) != nil {}')
    assert "inside other code" in kit(TIMEOUT).declined(code).reason


def test_a_timeout_that_another_file_sets_is_not_overridden():
    files = {"limits.go": "package shop\n\nfunc limit(s *http.Server) { s.ReadTimeout = 5e9 }\n"}
    assert "limits.go" in kit(TIMEOUT, files).declined(program("limit(&http.Server{})")).reason


def test_gosecs_one_rule_for_tls_reaches_the_recipe_that_its_message_names():
    _, before, after, files = FIXES["the lowest version is stated"]
    reported = finding(classify("gosec", "G402"), 5, path="shop.go", tool="gosec")
    reported = replace(reported, rule="G402", description="TLS MinVersion too low.")
    [edit] = propose([reported], MemoryTree(files | {"shop.go": before})).edits
    assert edit.after.decode() == after


def test_a_finding_on_the_import_of_math_rand_means_its_uses():
    _, before, after, _ = FIXES["a generator of tokens gives way to the system's"]
    kit(RANDOM).check(before.replace('"math/rand"', '"math/rand" //!'), after)
