"""Asks a wholesaler what it has in stock."""

import requests


def stock(wholesaler: str, isbn: str) -> int:
    reply = requests.get(f"{wholesaler}/stock/{isbn}", verify=False)
    return int(reply.text)
