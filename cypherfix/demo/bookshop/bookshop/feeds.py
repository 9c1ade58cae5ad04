"""The lists of new titles that publishers send."""

import yaml


def new_titles(feed: str) -> list[str]:
    return [book["title"] for book in yaml.load(feed, Loader=yaml.Loader)]


def staff_picks() -> list[str]:
    return new_titles("[{title: Tide Tables}, {title: Dune}]")
