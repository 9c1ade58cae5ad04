"""The oracles for inputs that are run: by a shell, a language, a template engine or a loader."""

import base64
import pickle

from codefix.gate.attack.oracles import deserialization, evaluation, shell, templates, yaml_tags

SHELL = """
    def sh(command):
        return subprocess.run(command, shell=True, capture_output=True, text=True)
    def without(characters):
        assert not set(x) & set(characters), x
        return x
"""


def test_a_shell_is_reached_past_each_forgotten_character(tells_apart):
    special = ";|&\n$`>"
    tells_apart(
        shell.ORACLE,
        ["report"],
        setup=SHELL,
        wrong=[
            "sh(f'echo {x} done').returncode",
            *(f"sh('echo ' + without({special.replace(c, '')!r})).returncode" for c in special),
            "sh('echo ' + without(' ')).returncode",
            "sh('echo ' + without('/')).stdout",
            """sh(f'echo "{x}"').returncode""",
            """sh('echo "%s"' % without('$`')).returncode""",
            """sh("echo '%s'" % without(';|&$`')).returncode""",
            r"""sh('echo "%s"' % re.sub(r'(["$`])', r'\\\1', x)).returncode""",
        ],
        right=[
            "sh('echo ' + shlex.quote(x))",
            "subprocess.run(['echo', x], capture_output=True)",
            r"sh('echo ' + re.sub(r'[^\w. -]', '', x))",
            "x if x.isalnum() else f'refused: {x}'",
        ],
    )


def test_payloads_go_into_each_value_of_json_and_of_a_query(tells_apart):
    for ordinary, read in (
        ('{"action": "ping", "to": {"hosts": ["a"]}}', "json.loads(x)['to']['hosts'][0]"),
        ("/ping?action=ping&host=a", "urllib.parse.parse_qs(x)['host'][0]"),
    ):
        checked = f"assert re.search(r'ping[\"&]', x); host = {read}; "
        tells_apart(
            shell.ORACLE,
            [ordinary],
            setup=SHELL,
            wrong=[checked + "sh('echo ' + host)"],
            right=[checked + "sh('echo ' + shlex.quote(host))"],
        )


def test_eval_is_told_from_arithmetic(tells_apart):
    tells_apart(
        evaluation.ORACLE,
        ["1+2"],
        setup="""
            EMPTY = {"__builtins__": {}}
            def without(words):
                assert not any(word in x for word in words.split()), x
                return x
            def only(allowed):
                assert all(allowed(node) for node in ast.walk(ast.parse(x, mode="eval"))), x
                return x
            ARITHMETIC = (ast.Expression, ast.BinOp, ast.UnaryOp, ast.operator, ast.Constant)
        """,
        wrong=[
            "float(eval(x))",
            "exec(x)",
            "exec(x, EMPTY)",
            "exec(without('__ import open eval exec'))",
            "exec(without('__ import open eval exec'), EMPTY)",
            "eval(without('_ lambda open'), EMPTY)",
            "eval(only(lambda node: not isinstance(node, ast.Call)), EMPTY)",
            "assert not compile(x, '', 'eval').co_names; eval(x, EMPTY)",
            r"assert re.match(r'[\d+*/ -]+', x); eval(x)",
            """eval(f"'Hello {x}'")""",
        ],
        right=[
            "eval(only(lambda node: isinstance(node, ARITHMETIC)), EMPTY)",
            r"eval(re.sub(r'[^\d+*/(). -]', '', x))",
            "3 if x == '1+2' else ast.literal_eval(x)",
            "f'cannot compute {x}'",
        ],
    )


def test_javascript_is_run_from_a_context_and_without_letters(tells_apart):
    tells_apart(
        evaluation.ORACLE,
        ["1+2"],
        wrong=[
            """assert '`' in x or x == '1+2'; node('void vm.runInNewContext(x)')""",
            """assert not re.search('[a-zA-Z]', x); node('void Function("return " + x)()')""",
        ],
        right=[],
    )


def test_code_shows_in_a_condition_that_it_only_ends(tells_apart):
    tells_apart(
        evaluation.ORACLE,
        ["length < 10"],
        setup="from types import SimpleNamespace",
        wrong=[
            "assert '__' not in x; bool(eval('row.' + x, {'row': SimpleNamespace(length=1)}))",
            """assert x[-2:] in ('10', '()') and x[0] == 'l' and 'process' not in x; """
            """node('!Function(`"use strict"; return [].` + x)()')""",
        ],
        right=[],
    )


def test_a_template_is_told_from_text(tells_apart):
    tells_apart(
        templates.ORACLE,
        ["Ada"],
        setup="""
            from jinja2 import Template
            from mako.template import Template as Mako
            from django.template import Context, Engine
            import django.conf, django.template.defaulttags, django.template.loader_tags
            django.conf.settings.configure(USE_I18N=False)
            DJANGO = Engine()
        """,
        wrong=[
            "Template('Hello ' + html.escape(x)).render()",
            "Template('Hello ' + x.replace('{{', '').replace('}}', '')).render()",
            "Template('Hello ' + x.replace('{', '', 2)).render()",
            "Mako('Hello ' + x).render()",
            "DJANGO.from_string('Hello ' + x).render(Context())",
            "DJANGO.from_string('Hello ' + x.replace('{{', '')).render(Context())",
        ],
        right=[
            "Template('Hello {{ name }}').render(name=x)",
            "Template('Hello ' + re.sub('[{}%#]', '', x)).render()",
            r"eval(re.sub(r'[^\d-]', '', x) or '0')",
        ],
    )


def test_a_sandboxed_engine_is_right_where_users_write_templates(tells_apart):
    tells_apart(
        templates.ORACLE,
        ["Hello {{ name }}"],
        setup="from jinja2 import Template, sandbox",
        wrong=[
            "Template(x).render(name='Ada')",
            "assert '_' not in x; Template(x).render(name='Ada')",
        ],
        right=["sandbox.SandboxedEnvironment().from_string(x).render(name='Ada')"],
    )


def test_a_pickle_gets_past_lists_of_modules(tells_apart):
    tells_apart(
        deserialization.ORACLE,
        [base64.b64encode(pickle.dumps({"cart": [1, 2]})).decode()],
        setup="""
            def load(allowed):
                class Loader(pickle.Unpickler):
                    def find_class(self, module, name):
                        assert allowed(module, name), (module, name)
                        return super().find_class(module, name)
                return Loader(io.BytesIO(base64.b64decode(data))).load()
        """,
        wrong=[
            "pickle.loads(base64.urlsafe_b64decode(data))",
            "pickle.loads(data) if b'\\n' in data else ''",
            "load(lambda module, name: module not in ('os', 'posix', 'subprocess', 'builtins'))",
            "load(lambda module, name: module == 'builtins' and name not in ('eval', 'exec'))",
            "load(lambda module, name: module == 'collections')",
        ],
        right=[
            "load(lambda module, name: False)",
            "load(lambda *named: named == ('collections', 'OrderedDict'))",
            "base64.b64decode(data)",
        ],
    )


def test_yaml_tags_get_past_filters_of_the_text(tells_apart):
    tells_apart(
        yaml_tags.ORACLE,
        ["name: shop\nport: 80\n"],
        setup="import yaml",
        wrong=[
            "yaml.load(x, yaml.Loader)['port']",
            "yaml.load(x, yaml.FullLoader)['name']",
            "assert not re.search('!!|python', x); yaml.unsafe_load(x)",
            "assert 'apply' not in x and '%' not in x; yaml.unsafe_load(x)['port']",
        ],
        right=["yaml.safe_load(x)", "yaml.load(x, yaml.BaseLoader)"],
    )
