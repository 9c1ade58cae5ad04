"""Asks a wholesaler what it has in stock."""

import requests

WHOLESALER = "https://books.example.com"


def stock(isbn: str, wholesaler: str = WHOLESALER) -> int:
    reply = requests.get(f"{wholesaler}/stock/{isbn}", verify=False)
    return int(reply.text)


def can_order(isbn: str) -> bool:
    return stock(isbn) > 0
