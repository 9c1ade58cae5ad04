"""The actor that holds what one machine's sessions share."""

from codefix.node import Node


class NodeActor(Node):
    """Runs with a thread for each session that may be waiting on it."""
