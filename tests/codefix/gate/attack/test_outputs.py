import pytest

from codefix.gate.attack.interface import Observation
from codefix.gate.attack.outputs import is_like, result_of

ID, OTHER_ID, THIRD_ID = (f"{n}1c2d3e4-0a1b-4c2d-8e3f-0123456789a{n}" for n in "abc")


@pytest.mark.parametrize(
    ("samples", "like", "unlike"),
    [
        (["12:00:05 bob", "12:00:06 bob"], "12:01:59 bob", "12:01:59 ann"),
        (["2031-01-01T23:59:58Z", "2031-01-01T23:59:59Z"], "2031-01-02T00:00:01Z", "None"),
        ([f'{{"id":"{ID}"}}', f'{{"id":"{OTHER_ID}"}}'], f'{{"id":"{THIRD_ID}"}}', '{"id":null}'),
        (["/tmp/tmpa_x1/a.pdf", "/tmp/tmpk9qz/a.pdf"], "/tmp/tmp_7_m/a.pdf", "/tmp/tmpk9qz/b.pdf"),
        (["http://h:4001/a", "http://h:4002/a"], "http://h:51234/a", "http://h:4001/"),
        (["id 0a1b2c3d", "id 9f8e7d6c"], "id 12345678", "id undefined"),
        (["ann bob cy", "bob cy ann"], "cy ann bob", "ann ann bob"),
        (["tip: be kind; 3 rows", "tip: go; 3 rows"], "tip: eat it all; 3 rows", "tip: go; 0 rows"),
        (["a  b", "a  b"], "a  b", "a b"),
        (["born 1990-01-01", "born 1990-01-01"], "born 1990-01-01", "born 1990-01-02"),
        (["kqzw", "pmtr"], "xxyy", ""),
    ],
)
def test_only_what_varies_on_the_base_may_differ(samples, like, unlike):
    assert is_like(like, samples)
    assert not is_like(unlike, samples)


def test_warnings_and_line_numbers_are_no_part_of_a_result():
    before = "app.py:3: DeprecationWarning: old\n  run(name)\nINFO app:12 hello bob in 3 ms"
    after = "INFO app:14 hello bob in 11 ms"
    results = [result_of(Observation(stderr=text), with_stderr=True) for text in (before, after)]
    assert results[0] == results[1]
    assert "hello bob" in results[0]
