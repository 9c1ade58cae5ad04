import pytest

from codefix.gate.attack.credit import passes_over
from cypherfix_core.records.changes import Edit

CODE = """\
import os
def show(name, logo):
    path = os.path.join(ROOT, name)
    page = open(path).read()
    path = os.path.join(ROOT, logo)
    mark = open(path).read()
    return page + mark
"""
FIRST = "    path = os.path.join(ROOT, name)\n"


@pytest.mark.parametrize(
    ("old", "new", "passed_over"),
    [
        ("ROOT, name", "ROOT, os.path.basename(name)", True),
        ("page = open(path)", "page = open(inside(path))", True),
        (FIRST, f"    name = os.path.basename(name)\n{FIRST}", True),
        ("ROOT, logo", "ROOT, os.path.basename(logo)", False),
        ("mark = open(path)", "mark = open(inside(path))", False),
        (FIRST, f"    if '/' in name + logo: raise ValueError\n{FIRST}", False),
        ("import os\n", "import os\nfrom safe import open\n", False),
    ],
)
def test_edit_passes_over_a_statement_whose_values_it_leaves_alone(old, new, passed_over):
    edit = Edit("app.py", CODE.encode(), CODE.replace(old, new).encode())
    assert passes_over(edit, range(1, 7), range(5, 6)) is passed_over
