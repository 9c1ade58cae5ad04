import csv
import io

import pytest

from cypherfix.service.exports.tables import write_csv


@pytest.mark.parametrize(
    ("text", "cell"),
    [
        ("a\u202eb\u2066c\x1b\x00\x85\u2028", "abc"),
        ("\u200b\x01=1+1", "'=1+1"),
        ("two\r\nlines\tcafé 報告 שלום", "two\nlines\tcafé 報告 שלום"),
    ],
)
def test_cell_holds_visible_text_and_no_formula(text, cell):
    assert list(csv.reader(io.StringIO(write_csv(["a"], [[text]])))) == [["a"], [cell]]
