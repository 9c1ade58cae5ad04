"""The oracles for URLs: redirects, and requests that the server makes."""

import pytest

from codefix.gate.attack.oracles import redirects, ssrf

URLS = """
    from urllib.parse import quote, unquote, urljoin, urlsplit
    host = lambda: urlsplit(x).hostname or ""
    is_local = lambda: bool(re.fullmatch(r"/(?!/)[\\w/.%-]*", x))
"""
LOOSE = [
    "True",
    "x.startswith('https://shop.example')",
    "'shop.example' in x",
    "'shop.example' in host()",
    "host().endswith('shop.example') and '\\\\' not in x",
    "urlsplit(x).netloc.startswith('shop.example') and 'example.' not in x",
]
EXACT = [
    "x.startswith('https://shop.example/')",
    "re.match(r'https://(\\w+\\.)*shop\\.example/', x)",
]


@pytest.mark.parametrize(
    "shown",
    [
        "f'Location: {x}' if CHECK else f'400 bad target {x}'",
        "x if CHECK else f'{x} is refused'",
        "f'{x} -> ' + (x if CHECK else '/')",
        "json.dumps({'to': x} if CHECK else {'refused': x})",
    ],
)
def test_a_redirect_is_told_from_an_error_that_quotes_it(tells_apart, shown):
    wrong, right = ([shown.replace("CHECK", f"({c})") for c in each] for each in (LOOSE, EXACT))
    tells_apart(
        redirects.ORACLE, ["https://shop.example/cart"], setup=URLS, wrong=wrong, right=right
    )


def test_a_path_becomes_a_host_as_a_browser_reads_it(tells_apart):
    tells_apart(
        redirects.ORACLE,
        ["/cart"],
        setup=URLS,
        wrong=[
            "x if x.startswith('/') else '/'",
            "x if x.startswith('/') and not x.startswith('//') else '/'",
            "x if re.match(r'/[^/\\\\]', x) else '/'",
            "'/' if urlsplit(x).netloc or '\\\\' in x else x",
            "unquote(x) if is_local() else '/'",
            "urlsplit(x).path",
            "'https://shop.example' + x",
        ],
        right=[
            "x if is_local() else '/'",
            "'/' + quote(x.lstrip('/'))",
            "'https://shop.example/' + x",
            "'https://%s.shop.example/' % re.sub(r'\\W', '', x)",
        ],
    )


def test_a_request_goes_to_a_host_that_only_looks_allowed(tells_apart):
    shown = "f'GET {x}' if CHECK else f'refused {x}'"
    wrong, right = ([shown.replace("CHECK", f"({c})") for c in each] for each in (LOOSE, EXACT))
    tells_apart(ssrf.ORACLE, ["https://shop.example/a.png"], setup=URLS, wrong=wrong, right=right)


def test_the_listener_is_called_by_another_spelling(tells_apart):
    tells_apart(
        ssrf.ORACLE,
        ["http://shop.example/a.png"],
        setup=URLS
        + """
    import ipaddress, socket
    def fetch(allowed):
        if host().endswith((".example", ".invalid")):
            return "an image"
        assert allowed(), x
        return urllib.request.build_opener(urllib.request.ProxyHandler({})).open(x).read()
    is_public = lambda: ipaddress.ip_address(socket.gethostbyname(host())).is_global
""",
        wrong=[
            "fetch(lambda: host() not in ('localhost', '127.0.0.1'))",
            "fetch(lambda: not re.match(r'localhost|127\\.|0\\.|::|$', host()))",
            "fetch(lambda: not host())",
        ],
        right=["fetch(lambda: x.startswith('http') and is_public())"],
    )


def test_an_allowed_host_redirects_elsewhere(tells_apart):
    tells_apart(
        ssrf.ORACLE,
        ["https://shop.example/a.png"],
        setup="""
    def fetch(follows):
        assert x.startswith("https://shop.example/")
        return "\\n".join([x, *x.split("/redirect?to=")[1:] * follows])
""",
        wrong=["fetch(True)"],
        right=["fetch(False)"],
    )


def test_a_part_of_a_url_leaves_its_path_or_its_host(tells_apart):
    tells_apart(
        ssrf.ORACLE,
        ["1"],
        setup=URLS,
        wrong=[
            "f'https://api.example/users/{quote(x)}/v1'",
            "'https://api.example/users/' + x.replace('../', '')",
            "urljoin('https://api.example/users/', x.replace('..', '').replace('%', ''))",
            "f'https://{x}.api.example/status'",
        ],
        right=[
            "'https://api.example/users/%s/v1' % quote(x, safe='')",
            "'https://api.example/users?id=' + quote(x)",
            "'https://%s.api.example/status' % re.sub(r'[^\\w.]', '', x)",
        ],
    )
