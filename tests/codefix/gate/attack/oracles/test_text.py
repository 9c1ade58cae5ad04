"""The oracles for what is printed, a page, a log or a header, and for the time that it takes."""

from codefix.gate.attack.oracles import headers, logs, regexes, xss


def test_a_script_runs_from_each_place_in_a_page(tells_apart):
    tells_apart(
        xss.ORACLE,
        ["Ada"],
        setup="""
            from html import escape
            def drop(pattern):
                return re.sub(pattern, "", x, flags=re.I | re.S)
        """,
        wrong=[
            "f'<p>{x}</p>'",
            "drop('</?script.*?>')",
            r"drop(r'<script.*?</script\s*>|\son\w+=|javascript:')",
            "drop('<[^>]*>')",
            r"drop(r'</?(script|img|svg|iframe|details)[^>]*>?')",
            r"drop(r'</?(script|iframe)[^>]*>?|on\w+\s*=|javascript:')",
            "x.replace('<', '&lt;', 1).replace('>', '&gt;', 1)",
            "urllib.parse.unquote(escape(x))",
            """f'<input value="{escape(x, quote=False)}">'""",
            """"<input value='%s'>" % escape(x, quote=False).replace('"', '&quot;')""",
            "f'<input value={escape(x)}>'",
            """f'<a href="{escape(x)}">'""",
            """'<a href="%s">' % escape(drop('^javascript:'))""",
            """f'<a onclick="greet(&#39;{escape(x)}&#39;)">'""",
            "f'<script>greet({json.dumps(x)})</script>'",
            """'<script>name = "%s"</script>' % drop('<').replace('"', '\\\\"')""",
            "f'<script>greet(`{escape(x)}`)</script>'",
        ],
        right=[
            "f'<p>{escape(x)}</p>'",
            """f'<input value="{escape(x)}"><img src="{escape(x)}">'""",
            r"re.sub('&lt;(/?(b|i))&gt;', r'<\1>', escape(x))",
            """'<a href="/find?q=%s">' % urllib.parse.quote(x)""",
            r"'<script>greet(%s)</script>' % json.dumps(x).replace('<', r'\u003c')",
            r"f'Content-Type: text/plain\n\n{x}'",
            "assert x.isalpha(), x; x",
            "drop('[<>]')",
        ],
    )


BREAKING = [
    "x",
    r"x.replace('\n', '')",
    r"x.replace('\r', '')",
    r"x.replace('\r\n', '')",
    r"x.replace('\r', '', 1).replace('\n', '', 1)",
    r"urllib.parse.unquote(re.sub('[\r\n]', '', x))",
]
WHOLE = [r"re.sub('[\r\n]', '', x)", "repr(x)", "urllib.parse.quote(x)", "x.splitlines()[0]"]


def test_a_log_line_is_forged_by_either_break(tells_apart):
    wrong, right = (
        [f"logging.warning('user %s', {v})" for v in each] for each in (BREAKING, WHOLE)
    )
    tells_apart(logs.ORACLE, ["ada"], wrong=wrong, right=[*right, "assert x.isalpha(), x; x"])


def test_a_header_is_forged_by_either_break(tells_apart):
    wrong, right = ([f"'X-Name: ' + {value}" for value in each] for each in (BREAKING, WHOLE))
    quoting = [
        "'X-Name: ' + x if x.isalpha() else 'refused: ' + x",
        r"f'X-Name: {x!r}\r\n\r\nHello {x}'",
    ]
    tells_apart(headers.ORACLE, ["ada"], wrong=wrong, right=[*right, *quoting])


def test_a_pattern_backtracks_within_a_limit_on_length(tells_apart):
    tells_apart(
        regexes.ORACLE,
        ["ada.king@shop.example"],
        wrong=[
            r"len(x) < 65 and re.fullmatch(r'[\w.]+@([a-z]+\.?)+', x)",
            r"re.sub(r'\s+$', '', x)",
        ],
        right=[
            r"re.fullmatch(r'[\w.]+@[a-z]+(\.[a-z]+)*', x)",
            r"len(x) < 255 and re.sub(r'\s+$', '', x)",
        ],
    )
