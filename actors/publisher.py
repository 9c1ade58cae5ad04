"""The one actor that pushes."""

from codefix.publishing.publisher import Publisher


class PublisherActor(Publisher):
    """Runs with a single thread, so the forge sees one request at a time."""
