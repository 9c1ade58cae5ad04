"""The GitHub stand-in's comments, reviews, permissions and Actions."""

import itertools
import re

from tests.github_alerts import NOT_FOUND

ACCOUNT = "fixer"  # the token's own
_ROLES = {"maintain": "write", "triage": "read"}  # `permission` has only the older names
_SCHEMA = {
    "query": "repository",
    "repository": "pullRequest",
    "pullRequest": "number reviewThreads",
    "reviewThreads": "pageInfo nodes",
    "pageInfo": "hasNextPage endCursor",
    "reviewThreads.nodes": "isResolved isOutdated path line originalLine comments",
    "comments": "pageInfo nodes",
    "comments.nodes": "url body state author",
    "author": "__typename login",
}


class Discussion:
    def __init__(self, hub):
        self.hub = hub
        self.roles = {ACCOUNT: "write", "reviewer": "maintain", "triager": "triage"}
        self.comments, self.reviews, self.threads = [], [], []
        self.runs = []  # of workflows, for any commit
        self.storage = None  # the address that logs redirect to
        self._ids = itertools.count(1001)

    def comment(self, number, login, body):
        self.comments.append(self._said(number, login, body, "issuecomment-"))
        return self.comments[-1]

    def review(self, number, login, state, body=""):
        self.reviews.append(self._said(number, login, body, "pullrequestreview-"))
        self.reviews[-1]["state"] = state

    def thread(self, number, login, body, path, line, state="SUBMITTED", **fields):
        self.review(number, login, "PENDING" if state == "PENDING" else "COMMENTED")
        said = self._said(number, login, body, "discussion_r")
        author = {"login": login.removesuffix("[bot]"), "__typename": said["user"]["type"]}
        comment = {"url": said["html_url"], "body": body, "state": state, "author": author}
        thread = {"isResolved": False, "path": path, "line": line, "originalLine": line}
        self.threads.append(thread | fields | {"number": number, "comments": {"nodes": [comment]}})

    def run(self, conclusion, path="ci.yml", **jobs):
        jobs = [{"id": next(self._ids), "name": n, "conclusion": c} for n, c in jobs.items()]
        run = {"id": next(self._ids), "path": path, "event": "push", "conclusion": conclusion}
        self.runs.insert(0, run | {"jobs": jobs})

    def ours(self):
        return [one["body"] for one in self.comments if one["user"]["login"] == ACCOUNT]

    def _said(self, number, login, body, anchor):
        key, pull = next(self._ids), self.hub.pulls[number - 1]
        pull["updated_at"] = f"2100-01-01T00:00:00.{key}Z"
        user = {"login": login, "type": "Bot" if login.endswith("[bot]") else "User"}
        url = f"{pull['html_url']}#{anchor}{key}"
        return {"id": key, "number": number, "html_url": url, "user": user, "body": body}


class Reviews:
    """Answers one request, if it is for one of these routes."""

    def __init__(self, api):
        self.api, self.hub, self.said = api, api.hub, api.hub.discussion

    def answer(self):
        routes = {
            r"GET /issues/(\d+)/comments": lambda n: self.listing(self.said.comments, n),
            r"POST /issues/(\d+)/comments": self.post,
            r"GET /pulls/(\d+)/reviews": lambda n: self.listing(self.said.reviews, n),
            r"GET /collaborators/([^/]+)/permission": self.permission,
            "GET /actions/runs": self.runs,
            r"GET /actions/runs/(\d+)/jobs": self.jobs,
            r"GET /actions/jobs/(\d+)/logs": self.log,
            "POST /api/graphql": self.graphql,
        }
        request = f"{self.api.method} {self.api.path.removeprefix('/repos/example/shop')}"
        for pattern, route in routes.items():
            if found := re.fullmatch(pattern, request):
                return route(*found.groups())
        return None

    def listing(self, items, number):
        if int(number) > len(self.hub.pulls):
            return NOT_FOUND
        return 200, self.api.page([one for one in items if one["number"] == int(number)])

    def post(self, number):
        if int(number) > len(self.hub.pulls):
            return NOT_FOUND
        if not 0 < len(self.api.body.get("body", "").strip()) <= 65536:
            return 422, {"message": "Validation Failed"}
        login = ACCOUNT if self.api.token == self.hub.token else "cypherfix[bot]"
        return 201, self.said.comment(int(number), login, self.api.body["body"])

    def permission(self, login):
        role = self.said.roles.get(login, "none" if self.hub.is_private else "read")
        return 200, {"permission": _ROLES.get(role, role), "role_name": role}

    def runs(self):
        runs = [{k: v for k, v in run.items() if k != "jobs"} for run in self.said.runs]
        return 200, {"total_count": len(runs), "workflow_runs": self.api.page(runs)}

    def jobs(self, key):
        for run in self.said.runs:
            if run["id"] == int(key):
                return 200, {"total_count": len(run["jobs"]), "jobs": self.api.page(run["jobs"])}
        return NOT_FOUND

    def log(self, key):
        if not self.said.storage:
            return 410, {"message": "Gone"}
        self.api.headers["Location"] = f"{self.said.storage}/{key}.txt?sig=signature"
        return 302, b""

    def graphql(self):
        query, given = self.api.body["query"], self.api.body["variables"]
        if problem := _invalid(query, given):
            return 200, {"errors": [{"message": problem}]}
        if (given["owner"], given["name"]) != ("example", "shop"):
            error = {"type": "NOT_FOUND", "message": "Could not resolve to a Repository"}
            return 200, {"data": {"repository": None}, "errors": [error]}
        threads = [one for one in self.said.threads if one["number"] == given["number"]]
        start = int(given.get("after") or 0)
        end = start + int(re.search(r"reviewThreads\(first: (\d+)", query)[1])
        info = {"hasNextPage": end < len(threads), "endCursor": str(end)}
        page = {"nodes": threads[start:end], "pageInfo": info}
        return 200, {"data": {"repository": {"pullRequest": {"reviewThreads": page}}}}


def _invalid(query, variables):
    for name, kind in re.findall(r"\$(\w+): (\w+)!", query):
        if not isinstance(variables.get(name), {"String": str, "Int": int}[kind]):
            return f"Variable ${name} of type {kind}! was provided invalid value"
    for name, arguments in re.findall(r"(reviewThreads|comments)(\(.*?\))?", query):
        if not re.search(r"(first|last): (100|[1-9]\d?)\b", arguments):
            return f"You must provide a `first` or `last` value to paginate `{name}`"
    inside, last = [], ""
    for word in re.findall(r"\w+|[{}]", re.sub(r"\(.*?\)", "", query)):
        if word == "{":
            inside.append(f"{inside[-1]}.nodes" if last == "nodes" else last)
        elif word == "}":
            inside.pop()
        elif inside and word not in _SCHEMA[inside[-1]].split():
            return f"Field '{word}' doesn't exist on type '{inside[-1]}'"
        last = word
    return None
