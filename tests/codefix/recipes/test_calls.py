"""The recipes that change one call."""

import ssl
import stat
import tempfile
from pathlib import Path

import pytest
import yaml

from tests.codefix.recipes.fixing import attempt, called, fixed, load, reason

YAML, EVAL, TLS, TIMEOUT = "unsafe-yaml", "eval", "tls-unverified", "no-timeout"
DEBUG, JINJA, TEMP, RANDOM = "debug-mode", "autoescape-off", "insecure-temp-file", "weak-random"
UNVERIFIED = "ssl._create_unverified_context"
WRITTEN = "import os, tempfile\np = tempfile.mktemp()  #!\nopen(p, 'w')"
SHOWN = "\nf = text = '[1]'\nu = 'https://api.example.com/v1'\nurlopen(u)"
FLASK = "import flask\napp = flask.Flask('a')\n"
ENVIRONMENT = "import jinja2\nenv = jinja2.Environment()  #!\n"

REWRITES = [
    (YAML, "import yaml as y\ny.load(f)", "import yaml as y\ny.safe_load(f)"),
    (YAML, "import yaml\nyaml.load_all(f, yaml.Loader)", "import yaml\nyaml.safe_load_all(f)"),
    (YAML, "import yaml\nyaml.unsafe_load(f)", "import yaml\nyaml.safe_load(f)"),
    (
        YAML,
        "import yaml\nyaml.load(f, Loader=yaml.CLoader)",
        "import yaml\nyaml.load(f, Loader=yaml.CSafeLoader)",
    ),
    (
        YAML,
        "from yaml import Loader, dump, load\ndump(str(load(f, Loader=Loader)))",
        "from yaml import safe_load, dump\ndump(str(safe_load(f)))",
    ),
    (
        YAML,
        "import yaml\ntry:\n from yaml import CLoader as L\nexcept ImportError:\n"
        " from yaml import Loader as L\nyaml.load(f, L)",
        "import yaml\nyaml.safe_load(f)",
    ),
    (EVAL, "import os\nx = eval(text)", "import ast\nimport os\nx = ast.literal_eval(text)"),
    (
        TLS,
        "import httpx\nhttpx.Client(verify=False)",
        "import httpx\nhttpx.Client(verify=True)",
    ),
    (TLS, "import requests\ns.verify = False", "import requests\ns.verify = True"),
    (TIMEOUT, "from requests import get\nget(u)", "from requests import get\nget(u, timeout=30)"),
    (
        TIMEOUT,
        "import requests as r\nr.get(u, timeout=None)",
        "import requests as r\nr.get(u, timeout=30)",
    ),
    (
        TIMEOUT,
        "import requests\ns = requests.Session()\ns.get(s.headers.get(u))",
        "import requests\ns = requests.Session()\ns.get(s.headers.get(u), timeout=30)",
    ),
    (DEBUG, f"{FLASK}app.run(debug=True)", f"{FLASK}app.run(debug=False)"),
    (DEBUG, f"{FLASK}app.config['DEBUG'] = True", f"{FLASK}app.config['DEBUG'] = False"),
    (
        JINJA,
        "import jinja2\njinja2.Template('<br>', autoescape=False).render()",
        "import jinja2\njinja2.Template('<br>', autoescape=True).render()",
    ),
    (
        RANDOM,
        "from random import choice as pick\npick(a)",
        "from random import SystemRandom\nSystemRandom().choice(a)",
    ),
    (
        RANDOM,
        "from random import choice\nfrom random import randrange\nchoice(a), randrange(9)",
        "from random import SystemRandom\nSystemRandom().choice(a), SystemRandom().randrange(9)",
    ),
    (RANDOM, "import random\nr = random.Random()", "import random\nr = random.SystemRandom()"),
]


@pytest.mark.parametrize(("weakness", "before", "after"), REWRITES)
def test_call_is_rewritten(weakness, before, after):
    assert fixed(weakness, f"{before}  #!{SHOWN}") == after + SHOWN


@pytest.mark.parametrize(
    ("weakness", "code", "why"),
    [
        (YAML, "import yaml\nyaml.load(f, Loader=Ordered)", "own loader"),
        (YAML, "import yaml\nyaml.load(f, yaml.BaseLoader)", "already builds only plain data"),
        (YAML, "import yaml\nyaml.add_constructor('!a', a)\nyaml.load(f)", "custom tags"),
        (YAML, "import yaml\nyaml.load('!!python/tuple [1]')", "!!python/"),
        (YAML, "from ruamel import yaml\nyaml.load(f)", "no unsafe call to PyYAML"),
        (YAML, "import yaml\ndef f(yaml):\n  yaml.load(f)", "no unsafe call to PyYAML"),
        (YAML, "import yaml\nyaml.FullLoader.add_constructor(t, a)\nyaml.load(f)", "custom tags"),
        (EVAL, "try:\n  x = eval(text)  #!\nexcept NameError:\n  x = text", "raises ValueError"),
        (EVAL, "x = [eval(one) for one in ('1', 'a + b')]", "is code"),
        (EVAL, "x = eval(text, {}, row)", "namespaces"),
        (EVAL, "x = eval(literal)", "nothing shows"),
        (EVAL, "def f(cell):\n  return float(eval(cell))", "nothing shows"),
        (EVAL, "import flask\nx = eval(flask.request.args['a'])", "nothing shows"),
        (EVAL, "x = eval('1' + text)", "nothing shows"),
        (EVAL, "x = eval(repr(thing))", "nothing shows"),
        (EVAL, "x = eval(str(input()))", "nothing shows"),
        (YAML, "import yaml\nyaml.load(f)", "nothing shows who writes"),
        (YAML, "import yaml\nyaml.load(open('absent.yml'))", "nothing shows who writes"),
        (YAML, "import yaml\nyaml.dump((1, 2), f)\nyaml.load('a')", "`yaml.dump` at"),
        (EVAL, "exec(text)", "statements"),
        (EVAL, "from lisp import eval\nx = eval(text)", "no call to the built-in"),
        (TLS, "import requests\nif a:\n  s.verify = False", "option"),
        (TLS, "import jwt\njwt.decode(token, verify=False)", "has no `verify=False`"),
        (TLS, "session.get('https://a.example.com', verify=False)", "has no `verify=False`"),
        (
            TLS,
            "import httpx\ndef f():\n  if a: return s.get(u)\n  s.get(u, verify=False)",
            "option",
        ),
        (TLS, "import httpx\nu = f'https://10.0.0.1/{a}'\ns.get(u, verify=False)", "for 10.0.0.1"),
        (TLS, "import httpx\nhttpx.get('https://nas.local', verify=False)", "for nas.local"),
        (TLS, "import httpx\nhttpx.get(target, verify=False)", "which server"),
        (
            TLS,
            "import httpx\nhttpx.get(own or 'https://a.example.com', verify=False)",
            "which server",
        ),
        (TLS, f"import ssl\nssl._create_default_https_context = {UNVERIFIED}", "whole program"),
        (TLS, f"import ssl\nc = {UNVERIFIED}()  #!\nc.verify_mode = ssl.CERT_NONE", "not enough"),
        (TIMEOUT, "import requests\np = {'timeout': 60}\nrequests.get(u, p)", "server to wait"),
        (TIMEOUT, "import httpx\nhttpx.stream('GET', u, timeout=None)", "off on purpose"),
        (TIMEOUT, "import requests\nrequests.get(u, **options)", "`**options` may already"),
        (DEBUG, "import asyncio, flask\nasyncio.run(main(), debug=True)", "no Flask application"),
        (DEBUG, "app.run(debug=True)", "no Flask application"),
        (DEBUG, f"{FLASK}app.run(debug=True, use_debugger=True)", "keep the debugger on"),
        (DEBUG, f"{FLASK}if stage != 'production':\n  app.run(debug=True)", "option"),
        (DEBUG, f"{FLASK}if args.debug:\n  app.run(debug=True)", "option"),
        (JINJA, ENVIRONMENT + "env.get_template('a.html').render()", "not in the repository"),
        (JINJA, ENVIRONMENT + "env.from_string('Dear {{ a }}').render(a=1)", "not HTML"),
        (JINJA, ENVIRONMENT + "env.from_string(html).render()", "which template"),
        (JINJA, ENVIRONMENT + "env.from_string('<br>').render(a=markdown(a))", "plain text"),
        (JINJA, ENVIRONMENT + "env.from_string('<br>').render(a='&amp;')", "plain text"),
        (JINJA, ENVIRONMENT + "env.from_string('<br>').render(**context)", "plain text"),
        (JINJA, ENVIRONMENT + "env.from_string('<script>{{ a }}</script>').render(a=1)", "script"),
        (
            JINJA,
            ENVIRONMENT + "c = {'a': 1}\nc['b'] = b\nenv.from_string('<br>').render(c)",
            "plain",
        ),
        (EVAL, "a = ['1']\na.append(b)\nx = [eval(one) for one in a]", "nothing shows"),
        (JINJA, ENVIRONMENT + "env.filters['a'] = a", "cannot be followed"),
        (JINJA, ENVIRONMENT + "send(env.from_string('<br>'))", "cannot be followed"),
        (JINJA, "import jinja2\njinja2.Environment(**options)", "unpacked"),
        (TEMP, "import os, tempfile\np = tempfile.mktemp()  #!\nos.mkdir(p)", "directory"),
        (TEMP, "import tempfile\np = tempfile.mktemp()  #!\nopen(p, 'x')", "does not exist"),
        (TEMP, "import tempfile\ndef f():\n  return tempfile.mktemp()", "passed on"),
        (TEMP, "import tempfile\np = tempfile.mktemp()  #!\nif a: open(p, 'w')", "not always"),
        (TEMP, f"{WRITTEN}\nos.rename(p, page)", "only its owner"),
        (RANDOM, "import random as r\nr.seed(1)\nr.random()", "seeds"),
        (RANDOM, "import random\nrandom.Random(7)", "seeded"),
    ],
)
def test_doubt_is_declined_with_the_cause(weakness, code, why):
    assert why in reason(weakness, code)


def test_yaml_loads_data_and_no_longer_runs_code(tmp_path):
    before = "import yaml\ndef read(text):\n    return yaml.load(text, Loader=yaml.Loader)\n"
    old, new = load(before)["read"], load(fixed(YAML, before, called("read", "'a: 1'")))["read"]
    assert new("a: [1, 2020-01-01]") == old("a: [1, 2020-01-01]")
    attack = f"!!python/object/apply:os.mkdir ['{tmp_path}/made']"
    with pytest.raises(yaml.constructor.ConstructorError):
        new(attack)
    old(attack)
    assert (tmp_path / "made").exists()


def test_yaml_tags_elsewhere_in_the_product_count_and_those_in_tests_do_not():
    code, tagged = "import yaml\nyaml.load('a')", "a: !!python/tuple [1]"
    assert "conf/a.yml" in reason(YAML, code, {"conf/a.yml": tagged})
    assert "tags.py" in reason(YAML, code, {"tags.py": "class A(yaml.YAMLObject): pass"})
    assert "safe_load" in fixed(YAML, code, {"tests/attack.yml": tagged})


def test_eval_parses_data_and_no_longer_runs_code():
    before = "def read(text):\n    return eval(text)\n"
    old, new = load(before)["read"], load(fixed(EVAL, before, called("read", "'[1]'")))["read"]
    assert new("{'a': (1, -2.5)}") == old("{'a': (1, -2.5)}")
    assert old("len('ab')") == 2
    with pytest.raises(ValueError, match="malformed"):
        new("len('ab')")


def test_ssl_context_checks_certificates_and_names():
    code = "from ssl import _create_unverified_context\ncontext = _create_unverified_context()"
    context = load(fixed(TLS, f"{code}  #!{SHOWN}").removesuffix("urlopen(u)"))["context"]
    assert (context.verify_mode, context.check_hostname) == (ssl.CERT_REQUIRED, True)


def test_html_is_escaped_and_plain_text_beside_it_is_not(tmp_path, monkeypatch):
    files = {"views/page.html": "<p>{{ x }}</p>", "views/mail.txt": "{{ x }}"}
    (tmp_path / "views").mkdir()
    for path, text in files.items():
        (tmp_path / path).write_text(text)
    monkeypatch.chdir(tmp_path)
    code = "from jinja2 import Environment, FileSystemLoader\n"
    code += "env = Environment(loader=FileSystemLoader('views'))  #!\n"
    code += (
        "def send(x):\n  for name in ('page.html', 'mail.txt'): env.get_template(name).render(x=x)"
    )
    files |= called("send")
    env = load(fixed(JINJA, code, files))["env"]
    assert env.get_template("page.html").render(x="<b>") == "<p>&lt;b&gt;</p>"
    assert env.get_template("mail.txt").render(x="<b>") == "<b>"
    other = {"app/blog.py": "from .code import env\nenv.get_template('page.html').render(x=post)"}
    assert "app/blog.py:2" in reason(JINJA, code, files | other)
    for template in ("{{ x | safe }}", "{% autoescape false %}{{ x }}{% endautoescape %}"):
        assert "as safe" in reason(JINJA, code, files | {"views/page.html": template})
        included = {"views/page.html": "{% include 'a.html' %}", "views/a.html": template}
        assert "as safe" in reason(JINJA, code, files | included)


def test_temporary_file_is_private_and_keeps_its_name_and_content(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    before = """
        import tempfile
        def save(fd):
            path = tempfile.mktemp(".csv", prefix="out")  #!
            with open(path, "w") as file:
                file.write(fd)
            return path
    """
    path = Path(load(fixed(TEMP, before))["save"]("rows"))
    assert (path.name[:3], path.suffix, path.read_text()) == ("out", ".csv", "rows")
    assert stat.S_IMODE(path.stat().st_mode) == 0o600


def test_temporary_file_may_be_passed_on_once_it_has_its_permissions():
    assert "mkstemp" in fixed(TEMP, f"{WRITTEN}\nos.chmod(p, 0o644)\nos.rename(p, page)")


@pytest.mark.parametrize(
    ("files", "is_fixed"),
    [
        ({"data/a.txt": "{'a': 1}\n"}, True),
        ({"data/a.txt": "{'a': 60 * 60}\n"}, False),
        ({"b.py": "def save(a: dict[str, int]):\n  open('data/a.txt', 'w').write(repr(a))"}, True),
        ({"b.py": "with open('data/a.txt', 'a') as f:\n  f.write(str([1, 'a']) + '\\n')"}, True),
        ({"b.py": "def save(a):\n  open('data/a.txt', 'w').write(repr(a))"}, False),
        ({"b.py": "open('data/b.txt', 'w').write(repr([1]))"}, False),
        ({"data/a.txt": "1", "b.py": "open('data/a.txt', 'w').write(input())"}, False),
    ],
)
def test_eval_of_a_file_depends_on_who_writes_it(files, is_fixed):
    code = "with open('data/a.txt') as file:\n  x = eval(file.read())"
    assert bool(attempt(EVAL, code, files).fixed) is is_fixed


@pytest.mark.parametrize(
    ("files", "is_fixed"),
    [
        ({"conf/a.yml": "a: [1, !!str 2]  # sure!"}, True),
        ({"conf/a.yml": "a: !include b.yml"}, False),
        ({"b.py": "import yaml\nyaml.safe_dump(a, open('a.yml', 'w'))"}, True),
        ({"b.py": "import yaml\nyaml.dump({'a': [1]}, open('a.yml', 'w'))"}, True),
        ({"conf/a.yml": "a: 1", "b.py": "import yaml\nyaml.dump(vars(options), file)"}, False),
    ],
)
def test_yaml_of_a_file_depends_on_who_writes_it(files, is_fixed):
    code = """
        import argparse, yaml
        parser = argparse.ArgumentParser()
        parser.add_argument("--config-file", default="conf/a.yml")
        with open(parser.parse_args().config_file) as file:
            yaml.load(file)  #!
    """
    assert bool(attempt(YAML, code, files).fixed) is is_fixed


def test_application_is_known_by_what_made_it_in_another_file():
    factory = {"app/__init__.py": "import flask\ndef create():\n  a = flask.Flask('a')\n  return a"}
    code = "from app import create\nif __name__ == '__main__':\n  create().run(debug=True)"
    assert "debug=False" in fixed(DEBUG, code, factory)


@pytest.mark.parametrize(
    ("command", "is_fixed"),
    [
        ('["gunicorn", "app.code:app", "-b", "0.0.0.0:80"]', False),
        ("waitress-serve --port 80 code:app", False),
        ("gunicorn other:app", True),
        ("python app/code.py", True),
    ],
)
def test_development_keeps_its_reloader_where_another_server_runs_production(command, is_fixed):
    code = f"{FLASK}if __name__ == '__main__':\n  app.run(debug=True)"
    assert bool(attempt(DEBUG, code, {"Dockerfile": f"CMD {command}\n"}).fixed) is is_fixed


def test_functions_that_only_call_each_other_show_nothing():
    code = "def f(a):\n  return g(a)\ndef g(b):\n  f(b)\n  return eval(b)"
    assert "nothing shows" in reason(EVAL, code)


def test_random_values_no_longer_follow_the_seed():
    before = "import random\ndef token():\n    return random.getrandbits(128), random.randint(3, 3)"

    def repeats(code):
        namespace, tokens = load(code), set()
        for _ in range(2):
            namespace["random"].seed(1)
            tokens.add(namespace["token"]())
        namespace["random"].seed()
        assert {token[1] for token in tokens} == {3}
        return len(tokens) == 1

    assert repeats(before)
    assert not repeats(fixed(RANDOM, before))


def test_seed_from_the_clock_is_not_meant_to_repeat():
    code = "import random\nrandom.seed()\nrandom.seed(time.time())\nrandom.random()"
    assert "SystemRandom" in fixed(RANDOM, code, {"worker.py": "random.seed(os.getpid())"})


@pytest.mark.parametrize(
    "seeding",
    ["random.seed(7)", "random.seed(options.s)", "from random import seed", "seed_everything(7)"],
)
def test_seed_in_another_file_of_the_product_counts(seeding):
    assert "main.py seeds" in reason(RANDOM, "import random\nrandom.random()", {"main.py": seeding})
