"""What the tests of the REST routes share."""

import json

from cypherfix.service.server import tokens
from cypherfix_core.store import Store

SHOP = "/api/projects/shop"
ROWS = "/api/remediations"


def got(response, status=200):
    assert response.status_code == status, response.text
    return response.json() if response.content else None


def refused(response, status=400):
    (message,) = got(response, status).values()
    return message


def create(api, **fields):
    body = {"projectId": "shop", "title": "Escape the name", "description": "It is not."}
    return got(api.post(ROWS, json=body | fields), 201)


def listed(api, **query):
    return got(api.get(ROWS, params={"projectId": "shop", **query}))


def shop(home):
    return Store(home, "shop")


def only(home, project_id):
    """The headers of a caller who may see one project."""
    return {"Authorization": f"Bearer {tokens.create(home, f'only-{project_id}', project_id)}"}


def sarif(path="feed.py", rule="unsafe-load"):
    place = {"physicalLocation": {"artifactLocation": {"uri": path}, "region": {"startLine": 5}}}
    result = {"ruleId": rule, "message": {"text": "Unsafe"}, "locations": [place]}
    run = {"tool": {"driver": {"name": "scanner"}}, "results": [result]}
    return json.dumps({"version": "2.1.0", "runs": [run]}).encode()
