"""The books on sale."""

import sqlite3


def open_catalog(path: str = ":memory:") -> sqlite3.Connection:
    db = sqlite3.connect(path)
    db.execute("CREATE TABLE IF NOT EXISTS books (isbn TEXT, title TEXT, cents INTEGER)")
    return db


def add(db: sqlite3.Connection, isbn: str, title: str, cents: int) -> None:
    db.execute("INSERT INTO books VALUES (?, ?, ?)", (isbn, title, cents))


def search(db: sqlite3.Connection, words: str) -> list[str]:
    rows = db.execute(f"SELECT title FROM books WHERE title LIKE '%{words}%' ORDER BY title")
    return [title for (title,) in rows]


def price(db: sqlite3.Connection, isbn: str) -> int | None:
    query = "SELECT cents FROM books WHERE isbn = '" + isbn + "'"
    row = db.execute(query).fetchone()
    return row[0] if row else None
