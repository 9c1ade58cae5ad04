from datetime import UTC, datetime

import pytest

from cypherfix_core.reports.vocabulary.timestamps import parse_timestamp


@pytest.mark.parametrize(
    "text", ["2030-01-02T03:00:00Z", " 2030-01-02T05:00:00.000000000+02:00", "2030-01-02 03:00"]
)
def test_time_is_in_utc_unless_it_names_a_zone(text):
    assert parse_timestamp(text) == datetime(2030, 1, 2, 3, tzinfo=UTC)


@pytest.mark.parametrize(
    "text", [None, "", "01/02/2030", "0001-01-01T00:00:00Z", "9999-12-31T23:59:59-12:00"]
)
def test_unset_or_doubtful_time_is_unknown(text):
    assert parse_timestamp(text) is None
