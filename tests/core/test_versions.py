import pytest
from hypothesis import given
from hypothesis import strategies as st

from cypherfix_core.versions import clears, is_major, lowest_clearing, parse_version, parse_versions


@pytest.mark.parametrize(
    ("ecosystem", "rising"),
    [
        ("PyPI", "1.9 1.10rc1 1.10 1.10.post1 1!0.1"),
        ("npm", "1.9.0 1.10.0-beta.2 1.10.0-beta.10 1.10.0 2.0.0-0"),
        ("Go", "v0.0.0-20210101000000-abcdef123456 0.0.1 v0.10.0 v2.0.0+incompatible"),
        ("crates.io", "0.9.9 0.10.0+wasi-snapshot 0.10.1"),
        ("Maven", "2.0-beta9 2.0-rc1 2.0 2.9.10.7 2.9.10.10 4.1.86.Final 32.0.0-jre"),
    ],
)
def test_versions_are_ordered_by_their_ecosystems_rules(ecosystem, rising):
    versions = parse_versions(reversed(rising.split()), ecosystem)

    assert " ".join(map(str, sorted(versions))) == rising


@pytest.mark.parametrize("ecosystem", ["PyPI", "npm", "Go", "Maven"])
@pytest.mark.parametrize("text", ["", "1.x", "1.2.*", ">=1.0", "3f9a2c1", "${lib.version}"])
def test_what_is_no_version_is_left_out(ecosystem, text):
    assert parse_version(text, ecosystem) is None


@pytest.mark.parametrize(
    ("version", "is_clear"),
    [("2.2.27", False), ("2.2.29", True), ("3.0", False), ("3.2", True), ("4.0", False)],
)
def test_a_fix_holds_on_its_own_release_line(version, is_clear):
    fixes = parse_versions(["2.2.28", "3.1.14", "4.0.4"], "PyPI")

    assert clears(parse_version(version, "PyPI"), fixes) is is_clear


@pytest.mark.parametrize(("ecosystem", "expected"), [("npm", True), ("PyPI", False)])
def test_a_step_between_zero_versions_is_major_where_ranges_take_it_so(ecosystem, expected):
    assert is_major(*parse_versions(["0.21.1", "0.28.0"], ecosystem), ecosystem) is expected


releases = st.tuples(*[st.integers(0, 3)] * 3).map(
    lambda parts: parse_version(".".join(map(str, parts)), "npm")
)


@given(st.lists(st.lists(releases, min_size=1), min_size=1))
def test_the_chosen_fix_clears_every_advisory_and_no_lower_one_does(advisories):
    chosen = lowest_clearing(advisories, above=None)

    lower = {fix for fixes in advisories for fix in fixes if fix < chosen}
    assert all(clears(chosen, fixes) for fixes in advisories)
    assert not any(all(clears(one, fixes) for fixes in advisories) for one in lower)
