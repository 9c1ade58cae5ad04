"""The shop's front door, as a WSGI application."""

import json
import sqlite3
from urllib.parse import parse_qs
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

from bookshop import catalog


def application(db: sqlite3.Connection) -> WSGIApplication:
    def respond(request: WSGIEnvironment, start: StartResponse) -> list[bytes]:
        if request["PATH_INFO"] != "/search":
            start("404 Not Found", [])
            return []
        words = parse_qs(request["QUERY_STRING"]).get("q", [""])[0]
        start("200 OK", [("Content-Type", "application/json")])
        return [json.dumps(catalog.search(db, words)).encode()]

    return respond
