"""Loopback stand-ins for the model providers, which play a script and enforce each one's rules."""

from tests.providers.script import Fault, Seen, Turn
from tests.providers.server import ROUTES, serving

__all__ = ["ROUTES", "Fault", "Seen", "Turn", "serving"]
