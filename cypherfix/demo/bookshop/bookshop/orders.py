"""Bulk orders, as schools send them in."""

import csv


def quantities(sheet: str) -> dict[str, int]:
    return {isbn: eval(quantity) for isbn, quantity in csv.reader(sheet.splitlines())}
