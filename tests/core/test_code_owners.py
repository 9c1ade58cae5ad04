import pytest

from cypherfix_core.code_owners import GITEA, GITHUB


@pytest.mark.parametrize(
    ("pattern", "owned", "not_owned"),
    [
        ("*", ["a", ".env", "a/b/c.py"], []),
        ("*.js", ["a.js", "web/a.js"], ["a.json", "a.JS", "ajs"]),
        ("apps/", ["apps/a", "x/apps/b/c"], ["apps", "myapps/a"]),
        ("/docs", ["docs", "docs/a/b"], ["x/docs/a", "docs2"]),
        ("docs/*", ["docs/a.md"], ["docs/deep/a.md", "x/docs/a.md"]),
        ("**/logs", ["logs/a", "a/b/logs/c"], ["blogs/a"]),
        ("src/**/*.py", ["src/a.py", "src/a/b/c.py"], ["a.py", "x/src/a.py"]),
        ("src/**", ["src/a", "src/a/b"], ["src"]),
        ("v?.txt", ["v1.txt"], ["v10.txt", "v/.txt"]),
        (r"my\ files/", ["my files/a"], ["my/a"]),
        ("/app/[id]/", ["app/[id]/page.tsx"], ["app/i/page.tsx"]),
        ("c#/a-b&c~(d)+é$", ["c#/a-b&c~(d)+é$"], ["c"]),
        ("!a.py", [], ["a.py", "b.py", "!a.py"]),
        ("/", [], ["a.py"]),
    ],
)
def test_github_patterns_fit_as_github_documents(pattern, owned, not_owned):
    owners = GITHUB.parse(f"{pattern} @ann".encode())

    assert [path for path in owned + not_owned if owners.of([path])] == owned


def test_on_github_the_last_sound_line_that_fits_wins():
    owners = GITHUB.parse(
        b"* @acme/all\n*.py\t@Ann @acme/py # not @bob\n/gen/\n*.md doc@example.com\n"
        b"*.py no-at-sign\n[Section] @carl\n  # *.py @dora\n/b.py @ann"
    )

    assert owners.of(["a.py", "b.py"]) == ("Ann", "acme/py")
    assert owners.of(["gen/a.py"]) == ()
    assert owners.of(["a.md", "Makefile"]) == ("doc@example.com", "acme/all")


def test_on_gitea_every_expression_that_fits_adds_its_owners():
    owners = GITEA.parse(
        rb""".*\\.go @ann bob # not @carl
        !web/.* @acme/backend
        web/(js|css)/[[:alpha:]]+ @dora
        a\ b\#c @emil
        (.* @faulty
        !(?=faulty) @faulty
        .*"""
    )

    assert owners.of(["cmd/a.go"]) == ("ann", "bob", "acme/backend")
    assert owners.of(["web/js/app"]) == ("dora",)
    assert owners.of(["web/ago"]) == ()
    assert owners.of(["a b#c"]) == ("acme/backend", "emil")


@pytest.mark.parametrize("syntax", [GITHUB, GITEA], ids=["github", "gitea"])
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_file_is_read_however_it_was_saved(syntax, encoding):
    owners = syntax.parse("a.py @ann\r\n# Zoë\r\n\r\nb.py @bob".encode(encoding))

    assert owners.of(["a.py", "b.py"]) == ("ann", "bob")


def test_pattern_that_would_backtrack_for_ever_is_answered():
    assert GITEA.parse(b"(a+)+b @ann").of(["a" * 200]) == ()
    assert GITHUB.parse(b"*a" * 40 + b"*b @ann").of(["b" + "a" * 200]) == ()
