"""What is shown of a run holds the part that its reader needs."""

from codefix.gate.attack.interface import Observation
from codefix.gate.attack.running import Trial
from codefix.gate.attack.showing import MAX_STREAM, shown_run


def test_long_page_is_shown_where_the_input_landed():
    filler = "<li>menu</li>\n" * 500
    page = f"Content-Type: text/html\n{filler}<p><img id=qzxvvb></p>\n{filler}</html>"

    shown = shown_run("it", Trial(Observation(0, page), sent=b"<img id=qzxvvb>"))

    assert all(part in shown for part in ("text/html", "<p><img id=qzxvvb></p>", "</html>"))
    assert len(shown) < MAX_STREAM + 100


def test_stack_trace_keeps_only_the_projects_frames():
    own = ["Error: no such module", "    at load (/workspace/db.js:2:4)", "\tat shop.Db.open"]
    runtime = ["    at run (node:internal/main:1:2)", "\tat java.base/java.net.URL.<init>"]
    seen = Observation(1, "", "\n".join([own[0], *runtime * 50, *own[1:]]))

    assert shown_run("it", Trial(seen)).splitlines()[2:] == own
