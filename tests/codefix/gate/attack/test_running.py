"""Traces and the listener, in real programs."""

import shutil

import pytest
from msgspec.structs import replace

from codefix.gate.attack.interface import OUTSIDE, Program, Scene
from codefix.gate.attack.languages import open_program
from codefix.gate.attack.places import Place
from codefix.gate.attack.running import SEEN, HarnessRunner, Input
from codefix.gate.attack.tracing import traced
from cypherfix_core.records.changes import Harness
from tests.codefix.gate.bench import Bench

pytestmark = pytest.mark.usefixtures("_bubblewrap")

SCENE = Scene(("a",), "mark", "canary", 23456)

# The harness runs each line that ends in `yes`, and none that ends in `no`.
PYTHON = """
    def same(function): return function
    @same  # no
    def unused(x):  # no
        return x  # no
    short = lambda x: x  # no
    def run(x):  # yes
        if not x: return 0  # yes
        elif x == "b":
            return 1  # no
        pick = (lambda y:
            y + "!")  # yes
        return "".join([
            pick(x),  # yes
        ])
    """
JAVASCRIPT = """
    const app = { get: (path, handler) => (app[path] = handler) }
    function routes() {
      app.get("/a", (x) => x + "!") // yes
      app.get("/b", (x) => x + "?") // no
      app.other = function (x) { // no
        return x
      }
    }
    function run(x) {
      routes()
      if (!x)
        return 0 // no
      else if (x === "b") { // yes
        return 1 // no
      } else if (x === "c") return 2 // yes
      Promise.resolve().catch((e) => e) // yes
      return app["/a"](x) // yes
    }
    """
GO = """
    package shop

    func Unused(x string) (a, b string, err error) { // no
        return x, x, nil // no
    }

    func Run(x string) string { // yes
        switch x {
        case "b":
            return "1" // no
        }
        if y := x; y == "" { // yes
            return "0" // no
        } else if y == "c" { // yes
            return "2"
        }
        return x + // yes
            "!"
    }
    """
JAVA = """
    public class App {
        static int unused(String x) { // no
            return 1; // no
        }
        public static String run(String x) { // yes
            if (x.isEmpty())
                return "0"; // no
            else if (x.equals("b")) { // yes
                return "1"; // no
            }
            Runnable later = () -> {
                x.trim(); // no
            };
            return x + "!"; // yes
        }
    }
    """
GO_MAIN = 'package main\nimport ("fmt"; "shop")\nfunc main() { fmt.Println(shop.Run("a")) }'
JAVA_MAIN = 'class H { public static void main(String[] a) { System.out.println(App.run("a")); } }'


def case(tool, path, code, name, source, *marks):
    absent = pytest.mark.skipif(not shutil.which(tool), reason=f"needs {tool}")
    return pytest.param(path, code, Harness(name, source, ()), id=path, marks=[absent, *marks])


@pytest.mark.parametrize(
    ("path", "code", "harness"),
    [
        case("python3", "app.py", PYTHON, "h.py", "import app\nprint(app.run('a'))"),
        case(
            "node",
            "app.js",
            f"{JAVASCRIPT}exports.run = run",
            "h.js",
            "console.log(require('./app').run('a'))",
        ),
        case(
            "node",
            "app.mjs",
            f"{JAVASCRIPT}export {{ run }}",
            "h.mjs",
            "import { run } from './app.mjs'\nconsole.log(run('a'))",
        ),
        case("go", "app.go", GO, "h.go", GO_MAIN, pytest.mark.slow),
        case("javac", "App.java", JAVA, "H.java", JAVA_MAIN, pytest.mark.slow),
    ],
)
def test_traces_show_the_lines_that_ran_and_a_stub_removes_the_result(path, code, harness):
    module = {"go.mod": "module shop\n\ngo 1.19\n"} if path.endswith(".go") else {}
    bench = Bench({path: code, **module})
    lines = enumerate(bench.tree.read(path).decode().splitlines(), 1)
    ran = {
        Place(line, path, n): line.endswith("yes")
        for n, line in lines
        if line.endswith((" yes", " no"))
    }
    edits, traces = traced(list(ran), bench.tree)
    stub = {SEEN / traces[list(ran)[-1]].stubs[0]: b""}
    with open_program(harness, bench, edits, [path]) as program:
        assert isinstance(program, Program), program
        usual, stubbed = HarnessRunner(program, SCENE, listens=False).run(
            [Input(b""), Input(b"", stub)]
        )
    assert usual.seen.stdout == "a!\n", usual.seen.stderr
    assert {place: trace.name in usual.traces for place, trace in traces.items()} == ran
    assert stubbed.seen.stdout.strip() in ("None", "undefined", "", "null")


@pytest.mark.parametrize(
    "broken", [(), ("perl",), ("perl", "python3")], ids=["perl", "python", "node"]
)
def test_run_shows_its_own_requests_and_files_whichever_program_listens(broken):
    source = f"""if text := open(__import__("os").environ["CYPHERFIX_INPUT"]).read():
        __import__("urllib.request").request.urlopen("http://127.0.0.1:{SCENE.port}/" + text).read()
        open("{OUTSIDE}/made", "w")
        raise SystemExit("gave up")"""
    with open_program(Harness("h.py", source, ()), Bench({"app.py": ""}), (), []) as program:
        (folder := program.sandbox.scratch / "broken").mkdir()
        for name in broken:
            (folder / name).symlink_to("/bin/false")
        path = program.sandbox.run(["sh", "-c", 'printf %s "$PATH"']).output
        command = ("env", f"PATH={path}", *program.command)
        program = replace(
            program, command=command, env=program.env | {"PATH": f"/tmp/broken:{path}"}
        )
        loud, quiet = HarnessRunner(program, SCENE, listens=True).run([Input(b"hi"), Input(b"")])
    assert (loud.seen.requests, loud.seen.written) == (("GET /hi HTTP/1.1",), (f"{OUTSIDE}/made",))
    assert (loud.seen.status, loud.seen.stdout, loud.seen.stderr) == (1, "", "gave up\n")
    assert (quiet.seen.status, quiet.seen.requests, quiet.seen.written) == (0, (), ())
