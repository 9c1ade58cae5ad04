"""The host's real compilers and interpreters work inside, within the default limits."""

import pytest

from tests.components import require

PROJECTS = {
    "python": (
        {
            "test_a.py": "import getpass, multiprocessing, sqlite3, ssl, unittest\n"
            "class A(unittest.TestCase):\n"
            "    def test_pool(self):\n"
            "        with multiprocessing.Pool(2) as pool:\n"
            "            print(getpass.getuser(), pool.map(abs, [-42]))\n"
        },
        "python -m unittest",
        "sandbox [42]",
    ),
    "npm": (
        {"package.json": '{"scripts": {"test": "npx -c \\"node -p 6*7\\""}}'},
        "npm test",
        "\n42\n",
    ),
    "go": (
        {"go.mod": "module a\n", "a.go": "package main\nfunc main() { println(6 * 7) }\n"},
        "go run .",
        "42",
    ),
    "cargo": (
        {
            "Cargo.toml": '[package]\nname = "a"\nversion = "0.1.0"\nedition = "2021"\n',
            "src/lib.rs": "#[test]\nfn adds() { assert_eq!(1 + 1, 2) }\n",
        },
        "cargo test --offline",
        "test adds ... ok",
    ),
    "java": (
        {"A.java": "class A { public static void main(String[] a) { System.out.print(6 * 7); } }"},
        "java A.java",
        "42",
    ),
    "mvn": (
        {
            "pom.xml": "<project><modelVersion>4.0.0</modelVersion><groupId>a</groupId>"
            "<artifactId>a</artifactId><version>1</version></project>"
        },
        "mvn -o -B validate",
        "BUILD SUCCESS",
    ),
    "git": ({}, "git init -q ~/new && git -C ~/new status", "No commits yet"),
    "make": ({"Makefile": "all:\n\t@expr 6 \\* 7\n"}, "make", "42"),
}


@pytest.mark.parametrize(
    "program",
    [pytest.param(name, marks=[pytest.mark.slow] * (name in ("go", "mvn"))) for name in PROJECTS],
)
def test_toolchain_runs_inside(bench, program):
    require(program in bench.toolchain.programs, f"{program} is not installed")
    files, command, expected = PROJECTS[program]
    bench.write(files)
    ran = bench.sh(command)
    assert (ran.status, ran.exceeded) == (0, None), ran.output
    assert expected in ran.output
