"""Each natural way to write a harness reaches the project's real code, in a real sandbox."""

import io
import json
import shutil
import sys
import tarfile
from pathlib import Path

import pytest

from codefix.gate.attack.languages import SUFFIXES, find_project, open_program
from codefix.gate.interface import Failure
from cypherfix_core.records.changes import Edit, Harness
from tests.codefix.gate.bench import Bench
from tests.components import require
from tests.trees import MemoryTree

pytestmark = pytest.mark.usefixtures("_bubblewrap")


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    """Returns what a harness prints, or why it cannot be built."""
    installs = tmp_path_factory.mktemp("installs")

    def run(files, reported, name, source, edits=(), venv=Path(sys.prefix)):
        bench, harness = Bench(files, installs=installs, venv=venv), Harness(name, source, ())
        with open_program(harness, bench, edits, [reported] if reported else []) as program:
            if isinstance(program, Failure):
                return program
            ran = program.sandbox.run(program.command, cwd=program.cwd, env=program.env)
        assert not ran.failed, (ran.output, program.missing)
        return ran.output.strip()

    return run


def needs(program):
    require(shutil.which(program), f"{program} is not installed")


@pytest.mark.parametrize(
    ("reported", "suffix", "root"),
    [
        ("api/src/shop/db.py", ".py", "api"),
        ("api/src/shop/db.py", ".sh", "api"),
        ("api/src/shop/templates/page.html", ".py", "api"),
        ("api/static/page.js", ".js", "."),
        ("web/packages/cart/index.ts", ".js", "web/packages/cart"),
        ("web/packages/cart/index.ts", ".py", "web/packages/cart"),
        ("svc/internal/db/db.go", ".go", "svc"),
        ("tools/backup.py", ".py", "."),
        (None, ".py", "api"),
        (None, ".go", "svc"),
    ],
)
def test_the_root_is_the_folder_of_the_manifest_above_the_reported_file(reported, suffix, root):
    manifests = ("api/pyproject.toml", "package.json", "web/packages/cart/package.json")
    tree = MemoryTree(dict.fromkeys([*manifests, "svc/go.mod", "a/docs/requirements.txt"], b""))
    assert find_project(tree, SUFFIXES[suffix], reported)[0] == root


def test_an_unknown_language_is_refused(run):
    assert ".py, .js" in run({"a.rb": ""}, "a.rb", "harness.rb", "puts 1").reason


SHOP = "def name():\n    return 'shop'\n"


@pytest.mark.parametrize(
    ("reported", "others", "module"),
    [
        ("shop.py", (), "shop"),
        ("src/shop/db.py", ("src/shop/__init__.py",), "shop.db"),
        ("src/db.py", ("src/json.py",), "src.db"),
        ("app/db.py", ("app/json.py",), "db"),
        ("python/shop/db.py", ("python/shop/__init__.py",), "shop.db"),
        ("api/shop.py", ("api/setup.py",), "shop"),
        ("api/shop.py", ("api/setup.py",), "api.shop"),
    ],
)
def test_python_imports_the_project_in_any_layout(run, reported, others, module):
    files = {reported: SHOP} | dict.fromkeys(others, "")
    source = f"import json, {module}\nprint(json.dumps({module}.name()))"
    assert run(files, reported, "shop.py", source) == '"shop"'


def test_python_prefers_the_changed_tree_to_an_installed_copy(run, bare_venv, site_packages):
    (site_packages / "shop.py").write_text(SHOP.replace("shop", "installed"))
    edit = Edit("src/shop.py", SHOP.encode(), SHOP.replace("shop", "changed").encode())
    source = "import shop; print(shop.name())"
    files = {"src/shop.py": SHOP}
    assert run(files, "src/shop.py", "h.py", source, [edit], bare_venv) == "changed"


def test_python_keeps_the_bytecode_of_an_install_that_has_none(run, bare_venv, site_packages):
    (site_packages / "library").mkdir()
    (site_packages / "library" / "__init__.py").touch()
    source = (
        "import library, os, shop\nprint({os.path.exists(m.__cached__) for m in (library, shop)})"
    )
    assert run({"shop.py": SHOP}, "shop.py", "h.py", source, venv=bare_venv) == "{True}"


@pytest.mark.slow
def test_python_does_without_a_package_that_fails_to_build(run):
    files = {"requirements.txt": "markupsafe==1.0\nsix==1.16.0\n", "shop.py": SHOP}
    source = "import importlib.util as u, six; print(six.__version__, u.find_spec('markupsafe'))"
    assert run(files, "shop.py", "h.py", source, venv=None) == "1.16.0 None"


def test_a_change_cannot_put_a_file_in_the_harnesss_place(run):
    source = "print(__file__.removeprefix('/workspace/'))"
    place = run({"shop.py": SHOP}, "shop.py", "harness.py", source)
    edits = [Edit(path, None, b"print('replaced')") for path in (place, "harness.py")]
    assert run({"shop.py": SHOP}, "shop.py", "harness.py", source, edits) == place


@pytest.mark.parametrize("first_line", ["", "#!/bin/sh\r\n"])
def test_a_script_finds_the_projects_python(run, first_line):
    files = {"api/setup.py": "", "api/src/shop.py": SHOP}
    source = f"{first_line}python -c 'import shop; print(shop.name())'; pwd\n"
    assert run(files, "api/src/shop.py", "h.sh", source) == "shop\n/workspace/api"


@pytest.mark.parametrize(
    ("name", "source", "said"),
    [
        ("mine.py", "print(1\n", "SyntaxError"),
        ("mine.sh", "if true; then\n", "mine.sh: line 2: syntax error"),
        ("mine.js", "const = 1;\n", "SyntaxError"),
    ],
)
def test_a_syntax_error_is_quoted(run, name, source, said):
    failure = run({"shop.py": SHOP}, "shop.py", name, source)
    assert said in failure.reason
    assert name in failure.output


COMMON, MODULE = "exports.name = () => 'shop';", "export const name = () => 'shop';"


@pytest.mark.parametrize(("kind", "code"), [("commonjs", COMMON), ("module", MODULE)])
@pytest.mark.parametrize(
    ("name", "source"),
    [
        ("h.js", "console.log(require('./src/x.js').name())"),
        ("h.js", "import { name } from './src/x.js'; console.log(name())"),
        ("h.js", "const { name } = await import(__dirname + '/src/x.js'); console.log(name())"),
        ("h.cjs", "console.log(require(process.cwd() + '/src/x').name())"),
        ("h.mjs", "#!/usr/bin/env node\nimport 'fs'; console.log(require('./src/x').name())"),
    ],
)
def test_javascript_may_be_either_kind_of_module(run, kind, code, name, source):
    needs("node")
    files = {"web/package.json": json.dumps({"type": kind}), "web/src/x.js": code}
    assert run(files, "web/src/x.js", name, source) == "shop"


def failing_package():
    """An archive of a package whose install script fails."""
    manifest = {"name": "native", "version": "1.0.0", "scripts": {"install": "exit 1"}}
    with tarfile.open(fileobj=(content := io.BytesIO()), mode="w:gz") as archive:
        for name, text in {"package.json": json.dumps(manifest), "index.js": COMMON}.items():
            member = tarfile.TarInfo(f"package/{name}")
            member.size = len(text)
            archive.addfile(member, io.BytesIO(text.encode()))
    return content.getvalue()


@pytest.mark.slow
def test_a_failing_install_script_is_passed_over_unless_the_change_brought_it(run):
    needs("npm")
    manifest = b'{"dependencies": {"native": "file:native.tgz"}}'
    files = {"package.json": manifest, "native.tgz": failing_package(), "x.js": ""}
    source = "console.log(require('native').name())"
    assert run(files, "x.js", "h.js", source) == "shop"
    edit = Edit("package.json", b"{}", manifest)
    failure = run(files | {"package.json": "{}"}, "x.js", "h.js", source, [edit])
    assert failure.reason.startswith("the npm install fails")


@pytest.mark.slow
def test_javascript_gets_sqlite_without_depending_on_it(run):
    needs("npm")
    query = "new SQL.Database().exec('select 6 * 7')[0].values[0][0]"
    source = f"require('sql.js')().then(SQL => console.log({query}))"
    assert run({"x.js": ""}, "x.js", "h.js", source) == "42"


def typescript_project(kind):
    return {
        "package.json": json.dumps({"type": kind}),
        "tsconfig.json": '{"compilerOptions": {"paths": {"@/*": ["./src/*"]}}} // with a comment',
        "src/x.ts": "import { Kind } from '@/kinds';\nexport default (): string => Kind.Shop;",
        "src/kinds/index.ts": "export * from './kind.js';",
        "src/kinds/kind.ts": "export enum Kind { Shop = 'shop' }",
    }


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["commonjs", "module"])
@pytest.mark.parametrize(
    ("name", "source"),
    [
        ("h.ts", "import name from './src/x'; const said: string = name(); console.log(said)"),
        ("h.ts", "import name from '@/x'; console.log(await name())"),
        ("h.js", "console.log(require('./src/x.ts').default())"),
        ("h.mjs", "const x = await import(process.cwd() + '/src/x.js'); console.log(x.default())"),
    ],
)
def test_typescript_is_imported_as_its_own_compiler_would(run, kind, name, source):
    needs("npm")
    assert run(typescript_project(kind), "src/x.ts", name, source) == "shop"


@pytest.mark.slow
def test_a_typescript_error_is_quoted(run):
    needs("npm")
    failure = run(typescript_project("module"), "src/x.ts", "mine.ts", "\nconst a: = 1;")
    assert 'Unexpected "="' in failure.reason
    assert "mine.ts:2" in failure.output


GO = {
    "svc/go.mod": "module example.com/shop\n\ngo 1.21\n",
    "svc/main.go": 'package main\n\nfunc name() string { return "shop" }\nfunc main() { panic(1) }',
    "svc/main_test.go": "package main\n\nthis does not compile",
    "svc/a/internal/db/db.go": 'package db\n\nconst name = "shop"\nconst Name = name\n',
}
DB = "svc/a/internal/db/db.go"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("reported", "source"),
    [
        (
            DB,
            'package main\nimport "example.com/shop/a/internal/db"\nfunc main() { print(db.Name) }',
        ),
        (DB, "//go:build ignore\n\npackage db\nfunc main() { print(name) }"),
        (DB, 'package db\nimport "testing"\nfunc TestIt(*testing.T) { println(name) }'),
        (DB, "package main\nfunc main() { print(name) }"),
        ("svc/main.go", "package main\nfunc main() { print(name()) }"),
    ],
)
def test_go_reaches_internal_and_unexported_code(run, reported, source):
    needs("go")
    assert run(GO, reported, "main.go", source).removesuffix("\nPASS") == "shop"


@pytest.mark.slow
def test_a_go_error_is_quoted(run):
    needs("go")
    failure = run(GO, "svc/main.go", "mine.go", "package main\nfunc main() { name(); other() }")
    assert "mine.go:2:" in failure.reason
    assert failure.reason.endswith("undefined: other")


@pytest.mark.slow
@pytest.mark.parametrize("package", ["main", "db"])
def test_go_gets_sqlite_in_place_of_its_own_driver(run, package):
    needs("go")
    own = """package db
    import ("database/sql"; "database/sql/driver")
    type server struct{ driver.Driver }
    func init() { sql.Register("postgres", server{}) }"""
    source = f"""package {package}
    import ("database/sql"; "cypherfix/sqlite"{'; _ "shop/db"' * (package == "main")})
    func main() {{
        sqlite.Open("postgres").Exec("create table t (n, s); insert into t values (7, 'it''s')")
        db, _ := sql.Open("postgres", "host=db")
        var n int
        failed := db.QueryRow("select n * $2 from t where s = $1", "it's", 6).Scan(&n)
        _, refused := db.Query("select '")
        print(n, failed == nil, refused != nil)
    }}"""
    files = {"go.mod": "module shop\ngo 1.15\n", "db/db.go": own}
    assert run(files, "db/db.go", "h.go", source) == "42truetrue"


JAVA = {
    "src/shop/Main.java": 'package shop; public class Main { static String NAME = "shop"; }',
    "src/shop/Db.java": "package shop; public class Db { public static String n = Main.NAME; }",
    "src/shop/Broken.java": "package shop; import javax.servlet.Servlet; class Broken {}",
}
MAIN = "public static void main(String[] a) { System.out.print(%s); }"


@pytest.mark.slow
@pytest.mark.parametrize(
    "source",
    [
        f"// class Other {{\nclass Aid {{}}\npublic class Attack {{ {MAIN % 'shop.Db.n'} }}",
        f"package shop;\npublic class Main {{ {MAIN % 'Db.n'} }}",
        f"class Attack {{ {MAIN % 'Main.NAME'} }}",
    ],
)
def test_java_needs_no_build_file_and_no_particular_names(run, source):
    needs("javac")
    assert run(JAVA, "src/shop/Db.java", "harness.java", source) == "shop"


@pytest.mark.slow
def test_a_java_error_is_quoted(run):
    needs("javac")
    failure = run(JAVA, "src/shop/Db.java", "h.java", f"class H {{ {MAIN % 'other'} }}")
    assert "H.java:1: error: cannot find symbol" in failure.reason


@pytest.mark.slow
def test_java_gets_h2_without_depending_on_it(run):
    needs("mvn")
    product = 'DriverManager.getConnection("jdbc:h2:mem:").getMetaData().getDatabaseProductName()'
    main = MAIN.replace("{", "throws Exception {") % product
    assert (
        run(JAVA, "src/shop/Db.java", "h.java", f"import java.sql.*; class H {{ {main} }}") == "H2"
    )


def pom(name, body):
    return f"""<project><modelVersion>4.0.0</modelVersion>
    <groupId>shop</groupId><artifactId>{name}</artifactId><version>1</version>{body}<properties>
    <maven.compiler.source>8</maven.compiler.source><maven.compiler.target>8</maven.compiler.target>
    </properties></project>"""


def dependency(group, name, version):
    parts = f"<groupId>{group}</groupId><artifactId>{name}</artifactId><version>{version}</version>"
    return f"<dependencies><dependency>{parts}</dependency></dependencies>"


@pytest.mark.slow
def test_a_maven_module_without_tests_has_its_siblings_and_dependencies(run):
    needs("mvn")
    modules = (
        "<packaging>pom</packaging><modules><module>core</module><module>web</module></modules>"
    )
    page = "web/src/main/java/web/Page.java"
    files = {
        "pom.xml": pom("all", modules),
        "core/pom.xml": pom("core", dependency("org.apache.commons", "commons-lang3", "3.14.0")),
        "core/src/main/java/core/Db.java": """package core; public class Db {
            public static String n = org.apache.commons.lang3.StringUtils.reverse("pohs"); }""",
        "web/pom.xml": pom("web", dependency("shop", "core", "1")),
        page: "package web; public class Page { public static String n = core.Db.n; }",
    }
    assert run(files, page, "h.java", f"class H {{ {MAIN % 'web.Page.n'} }}") == "shop"
