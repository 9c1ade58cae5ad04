import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.codefix.recipes import fixing
from tests.codefix.recipes.fixing import attempt, called, load, reason

SHELL = "shell-injection"


def fixed(weakness, code):
    return fixing.fixed(weakness, code, called("run"))


def function(body):
    lines = "".join(f"    {line}\n" for line in body.split("\n"))
    return f"import os\nimport shlex\nimport subprocess\nimport sys\ndef run(x):\n{lines}"


@pytest.mark.parametrize(
    "body",
    [
        'return subprocess.check_output("echo %s" % x, shell=True)',
        'return subprocess.run("echo -n " + x, shell=True, capture_output=True).stdout',
        "return subprocess.check_output(shell=True, args=f\"echo 'a  b' --name={x}\")",
        'cmd = "echo {}".format(x)\nprint(cmd)\nreturn subprocess.check_output(cmd, shell=True)',
    ],
)
def test_injected_command_no_longer_runs_and_honest_output_is_the_same(body, tmp_path):
    old, new = load(function(body))["run"], load(fixed(SHELL, function(body)))["run"]
    assert new("hello") == old("hello")

    proof = tmp_path / "injected"
    new(f"x; touch {proof}")
    assert not proof.exists()
    old(f"x; touch {proof}")
    assert proof.exists()


WORDS = st.sampled_from(
    ["a", " ", "\t", "'b c'", '"d\'e"', "''", "=", "{x}", "'{x}'", "'$*|'", "é"]
)


@given(st.lists(WORDS, max_size=7))
def test_program_receives_the_words_that_the_shell_gave_it(words):
    command = "printf '<%s>' " + "".join(words)
    before = function(f"return subprocess.check_output(f{command!r}, shell=True)")
    assert load(fixed(SHELL, before))["run"]("v") == load(before)["run"]("v")


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("subprocess.call('ls -l', shell=True)", "subprocess.call(['ls', '-l'])"),
        ("subprocess.check_call('make', shell=True)", "subprocess.check_call(['make'])"),
        (
            "subprocess.check_call('perl a.pl ' + x, shell=True)",
            "subprocess.check_call(['perl', 'a.pl', x])",
        ),
        ("subprocess.call('ls -l ' + x, shell=True)", "subprocess.call(['ls', '-l', x])"),
        (
            'subprocess.call(f"cat {shlex.quote(x)} {__file__}x", shell=True, cwd=shlex)',
            'subprocess.call(["cat", x, f"{__file__}x"], cwd=shlex)',
        ),
        (
            'subprocess.run(\n    "gzip %s.log" % x,\n    shell=True,  #!\n    check=True,\n)',
            'subprocess.run(\n    ["gzip", str(x) + ".log"],\n    check=True,\n)',
        ),
        (
            'if os.system("rm " + os.fspath(x)) != 0: pass',
            'if subprocess.call(["rm", os.fspath(x)]) != 0: pass',
        ),
    ],
)
def test_call_keeps_its_quotes_and_layout(before, after):
    assert fixed(SHELL, function(before)) == function(after)


def test_os_system_becomes_subprocess_and_its_import_follows(tmp_path):
    after = fixed(SHELL, 'import os\n\ndef run(x):\n    os.system("touch " + x)\n')
    assert after == 'import subprocess\n\ndef run(x):\n    subprocess.call(["touch", x])\n'
    load(after)["run"](str(tmp_path / "a b"))
    assert [path.name for path in tmp_path.iterdir()] == ["a b"]


def test_running_interpreter_is_a_known_program():
    body = 'return subprocess.check_output(f"{sys.executable} -V", shell=True, text=True)'
    assert sys.version.split()[0] in load(fixed(SHELL, function(body)))["run"](None)


def test_summary_warns_of_options():
    assert (
        "`-`"
        in attempt(SHELL, function('subprocess.run("ls " + x, shell=True)'), called("run")).summary
    )


@pytest.mark.parametrize(
    ("command", "why"),
    [
        ('f"cat {x} | wc"', "a pipe"),
        ('f"cat {x} > out"', "redirection"),
        ('f"cat {x}/*.log"', "a wildcard"),
        ('f"cat $HOME/{x}"', "a variable"),
        ("""f'cat "$HOME" {x}'""", "a variable"),
        ('f"cat ~/{x}"', "a variable"),
        ('f"make && cat {x}"', "several commands"),
        ('f"LANG=C cat {x}"', "environment"),
        ('f"cd {x}"', "built into the shell"),
        ('f"echo -e {x}"', "reads its options"),
        ('f"{x} --help"', "program itself"),
        ("x", "whole command"),
        ('" ".join(x)', "whole command"),
        ('["ls", x]', "Windows"),
        ('"ls " + " ".join(x)', "several arguments"),
        ('f"ls {x.options}"', "nothing shows"),
        ("""f"sh -c 'ls {x}'\"""", "runs its arguments"),
        ('f"/usr/bin/ssh host ls {x}"', "runs its arguments"),
        ('f"python3 -c {x}"', "runs its arguments"),
        ('f"python3 -u {x}"', "runs its arguments"),
        ("""f"perl -ne 'print if /{x}/' a.log\"""", "runs its arguments"),
        ("""f"mysql shop --execute='select {x}'\"""", "runs its arguments"),
        ("""f"lxc-attach box /bin/sh -c 'ls {x}'\"""", "runs its arguments"),
        ('f"docker run box {x}"', "runs its arguments"),
        ('f"make {x}"', "runs its arguments"),
        ('f"docker exec box {x}"', "runs its arguments"),
        ("""f"cat '{x}\"""", "unbalanced"),
        ('f"cat {x}", executable="bash"', "own shell"),
    ],
)
def test_command_that_needs_the_shell_is_declined(command, why):
    assert why in reason(SHELL, function(f"subprocess.run({command}, shell=True)"))


@pytest.mark.parametrize(
    ("body", "why"),
    [
        ('return os.system("ls " + x)', "wait status"),
        ('return subprocess.run("git log", shell=True).stdout', "missing program"),
        ('os.system("clear")', "constant"),
        ('os.popen("ls " + x)', "always uses a shell"),
        ('x.run("ls " + x, shell=True)', "not a function of `subprocess`"),
        ('v = "-l -a" if x else ""\nsubprocess.run(f"ls {v}", shell=True)', "several arguments"),
        ('for v in ("-l -a", x): subprocess.run(f"ls {v}", shell=True)', "several arguments"),
        ('self.v = "-l -a"\nsubprocess.run(f"ls {self.v}", shell=True)', "several arguments"),
        ('v = x.get("v", "-l -a")\nsubprocess.run(f"ls {v}", shell=True)', "several arguments"),
        ('v = x / "*.log"\nsubprocess.run(f"rm {v}", shell=True)', "several arguments"),
        ('c = "ls " + x\nprint(c, file=script)\nsubprocess.run(c, shell=True)', "also used"),
        ('v = shlex.quote(x)\nsubprocess.run(f"ls {v}", shell=True)', "quoted for the shell"),
        ('c = "ls " + x\nprint("run " + c)\nsubprocess.run(c, shell=True)', "also used"),
        ('return subprocess.call("git --version", shell=True) == 0', "missing program"),
    ],
)
def test_change_of_meaning_is_declined(body, why):
    assert why in reason(SHELL, function(body))


REMOVE = function('subprocess.run(f"rm {x}", shell=True)')
CONVERT = function('subprocess.check_call(f"convert {x}", shell=True)')


@pytest.mark.parametrize(
    ("given", "why"),
    [
        ("'*.log'", "may hold `*.log`"),
        ("folder + '/*'", "may hold `/*`"),
        ("'a b'", "may hold `a b`"),
        ("os.environ.get('A', '~/a')", "may hold `~/a`"),
        ("settings['old']", "nothing shows"),
        ("*values", "nothing shows"),
    ],
)
def test_value_is_judged_by_what_callers_pass(given, why):
    other = {"app/jobs.py": f"from . import code as steps\nsteps.run({given})"}
    assert why in reason(SHELL, REMOVE, called("run") | other)


def test_value_needs_evidence_and_is_otherwise_left_with_a_hint():
    assert '["rm", str(x)]' in attempt(SHELL, REMOVE).declined[0].hint
    assert attempt(SHELL, "import pathlib\n" + REMOVE.replace("(x)", "(x: pathlib.Path)")).fixed
    assert attempt(SHELL, REMOVE.replace("{x}", "'{x}'")).fixed
    assert attempt(SHELL, REMOVE, called("run", "'a.log'")).fixed


@pytest.mark.parametrize("use", ["jobs.append(run)", "print 'run'"])
def test_caller_that_cannot_be_seen_is_no_evidence(use):
    other = {"app/jobs.py": f"from app.code import run\n{use}"}
    assert "nothing shows" in reason(SHELL, REMOVE, called("run") | other)


def test_function_of_the_same_name_elsewhere_is_no_caller():
    other = {"app/jobs.py": "def run(x): ...\nrun('*.log')"}
    assert attempt(SHELL, REMOVE, called("run") | other).fixed


def test_failure_of_the_tool_that_a_caller_handles_is_declined():
    caller = "from app.code import run\ntry: run('a')\nexcept {}: pass"
    assert "missing program" in reason(
        SHELL, CONVERT, {"a.py": caller.format("CalledProcessError")}
    )
    assert attempt(SHELL, CONVERT, {"a.py": caller.format("(CalledProcessError, OSError)")}).fixed
