"""The times that reports state."""

from datetime import UTC, datetime


def parse_timestamp(text: str | None) -> datetime | None:
    """From ISO 8601. Any other spelling could be read in two ways, so it is not read."""
    try:
        parsed = datetime.fromisoformat((text or "").strip())
        if parsed.year == 1:  # Go's time when it was never set
            return None
        return parsed.astimezone(UTC) if parsed.tzinfo else parsed.replace(tzinfo=UTC)
    except (ValueError, OverflowError):
        return None
