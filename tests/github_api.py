"""The routes and limits of the GitHub stand-in's API."""

import json
import math
import re
import secrets
from datetime import UTC, datetime
from urllib.parse import parse_qsl, urlencode, urlsplit

import jwt

from tests import github_rules
from tests.github_alerts import NOT_FOUND, Owners
from tests.github_reviews import Reviews

SLUG = "example/shop"
REPOSITORY_ID = 42
SECONDARY = {"message": "You have exceeded a secondary rate limit."}


def stamp(moment):
    return datetime.fromtimestamp(moment, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


class Api:
    """One request."""

    def __init__(self, hub, method, address, credential, body):
        self.hub, self.method, self.body = hub, method, body
        self.path, self.query = urlsplit(address).path, dict(parse_qsl(urlsplit(address).query))
        self.token = credential.removeprefix("Bearer ").removeprefix("token ")
        self.now = hub.clock.time()
        self.headers = {}

    def answer(self):
        if not (name := self.hub.renamed_to):
            return *self.routed(), self.headers
        if (rest := self.path.removeprefix(f"/repos/{SLUG}")) != self.path:
            moved = f"{self.hub.api_url}/repositories/{REPOSITORY_ID}{rest}?{urlencode(self.query)}"
            status = 301 if self.method == "GET" else 307
            return status, {"message": "Moved Permanently"}, {"Location": moved.rstrip("?")}
        roots = rf"^/(repos/{name}|repositories/{REPOSITORY_ID})"
        self.path = re.sub(roots, f"/repos/{SLUG}", self.path)
        if "head" in self.query:  # only the present owner's name finds a branch
            owner, _, branch = self.query["head"].partition(":")
            self.query["head"] = f"example:{branch}" if name.startswith(f"{owner}/") else ":"
        status, content = self.routed()
        if not isinstance(content, bytes):
            content = json.loads(json.dumps(content).replace(SLUG, name))
        return status, content, self.headers

    def routed(self):
        if self.hub.is_down:
            return 503, b"Service Unavailable"
        if self.path.endswith(("/installation", "/access_tokens")):
            return self.as_app()
        if not self.hub.accepts(self.token):
            return 401, {"message": "Bad credentials"}
        if limit := self.limit():
            return limit
        if any(part in self.path for part in self.hub.forbidden):
            return 403, {"message": "Resource not accessible by personal access token"}
        if answer := github_rules.answer(self, self.path.removeprefix(f"/repos/{SLUG}")):
            return answer
        if answer := Owners(self).answer() or Reviews(self).answer():
            return answer
        routes = {
            "GET ": lambda: (200, {"full_name": SLUG, "private": self.hub.is_private}),
            "GET /pulls": self.list_pulls,
            "POST /pulls": self.create,
            r"GET /pulls/(\d+)": lambda pull: (200, pull),
            r"PATCH /pulls/(\d+)": self.edit,
            r"POST /issues/(\d+)/labels": self.label,
            r"POST /pulls/(\d+)/requested_reviewers": self.invite,
            r"GET /commits/\w+/check-runs": self.check_runs,
            r"GET /commits/\w+/status": self.status,
        }
        request = f"{self.method} {self.path.replace(f'/repos/{SLUG}', '', 1)}"
        for pattern, route in routes.items():
            if found := re.fullmatch(pattern, request):
                pulls = [pull for pull in self.hub.pulls if str(pull["number"]) in found.groups()]
                return route(*pulls) if len(pulls) == len(found.groups()) else NOT_FOUND
        return NOT_FOUND

    def limit(self):
        hub = self.hub
        if self.now < hub.barred_until:
            hub.offences += 1
            return 403, SECONDARY
        if self.method == "GET" or self.path == "/api/graphql":
            how = hub.read_limits.pop(0) if hub.read_limits else None
            return how and self.bar(how)
        for most, seconds in ((80, 60), (500, 3600)):
            if sum(moment > self.now - seconds for moment in hub.writes) >= most:
                hub.offences += 1
                return self.bar("unsaid")
        if hub.limits:
            return self.bar(hub.limits.pop(0))
        hub.writes.append(self.now)
        return None

    def bar(self, how):
        seconds = {"retry-after": 300, "reset": 1800, "unsaid": 60}[how]
        self.hub.barred_until = self.now + seconds
        if how == "reset":
            reset = math.ceil(self.hub.barred_until)
            self.headers |= {"X-RateLimit-Remaining": 0, "X-RateLimit-Reset": reset}
            return 403, {"message": "API rate limit exceeded for user ID 1."}
        self.headers |= {"X-RateLimit-Remaining": 4000, "X-RateLimit-Reset": int(self.now) + 3000}
        if how == "retry-after":
            self.headers["Retry-After"] = seconds
            return 429, SECONDARY
        return 403, SECONDARY

    def as_app(self):
        hub = self.hub
        try:
            key = hub.apps[jwt.decode(self.token, options={"verify_signature": False})["iss"]]
            by_our_clock = {"require": ["iat", "exp"], "verify_exp": False, "verify_iat": False}
            claims = jwt.decode(self.token, key, ["RS256"], options=by_our_clock)
        except (jwt.PyJWTError, KeyError):
            return 401, {"message": "A JSON web token could not be decoded"}
        if not claims["iat"] <= self.now < claims["exp"] <= self.now + 600:
            return 401, {"message": "'Expiration time' claim ('exp') is out of range"}
        under = "orgs" if hub.owners["example"] == "Organization" else "users"
        if self.method == "GET" and self.path.removesuffix("/installation") in (
            f"/repos/{SLUG}",
            f"/{under}/example",
        ):
            return (200, {"id": 7}) if hub.has_installation else NOT_FOUND
        if (self.method, self.path) != ("POST", "/app/installations/7/access_tokens"):
            return NOT_FOUND
        asked = [*self.body.get("repositories", []), *self.body.get("repository_ids", [])]
        if set(asked) - {(hub.renamed_to or SLUG).partition("/")[2], REPOSITORY_ID}:
            return 422, {"message": "There is at least one repository that does not exist"}
        hub.grants[token := f"ghs_{secrets.token_hex(18)}"] = int(self.now) + 3600
        return 201, {"token": token, "expires_at": stamp(hub.grants[token])}

    def list_pulls(self):
        hidden, self.hub.hidden_from_one_listing = self.hub.hidden_from_one_listing, []
        return 200, self.page(
            [
                pull
                for pull in reversed(self.hub.pulls)
                if self.query.get("state", "open") in ("all", pull["state"])
                and self.query.get("head") in (None, _head_label(pull))
                and pull not in hidden
            ]
        )

    def page(self, items):
        size, number = min(int(self.query.get("per_page", 30)), 100), int(self.query.get("page", 1))
        if len(items) > size * number:
            self.link(page=number + 1)
        return items[size * (number - 1) : size * number]

    def link(self, **position):
        address = f"{self.hub.api_url}{self.path}"
        following = self.hub.next_link or f"{address}?{urlencode(self.query | position)}"
        self.headers["Link"] = f'<{address}>; rel="first", <{following}>; rel="next"'

    def create(self):
        if refusal := self.hub.refusal(self.body):
            return 422, {"message": "Validation Failed", "errors": [refusal]}
        return 201, self.hub.add_pull(**self.body)

    def edit(self, pull):
        pull |= {name: self.body[name] for name in ("title", "body", "state") if name in self.body}
        pull["base"]["ref"] = self.body.get("base", pull["base"]["ref"])
        return 200, pull

    def label(self, pull):
        pull["labels"] += [
            new for name in self.body["labels"] if (new := {"name": name}) not in pull["labels"]
        ]
        return 200, pull["labels"]

    def invite(self, pull):
        names = [*self.body.get("reviewers", []), *self.body.get("team_reviewers", [])]
        if len(names) > 15:
            return 422, {"message": "Validation Failed"}
        if not self.hub.collaborators.issuperset(names):
            return 422, {"message": "Reviews may only be requested from collaborators."}
        pull["reviewers"] = sorted({*pull["reviewers"], *names})
        return 201, pull

    def check_runs(self):
        runs = [{"conclusion": conclusion} for conclusion in self.hub.check_runs]
        return 200, {"total_count": len(runs), "check_runs": self.page(runs)}

    def status(self):
        states = set(self.hub.statuses)
        state = "success" if states == {"success"} else "pending"
        state = "failure" if states & {"error", "failure"} else state
        return 200, {"state": state, "total_count": len(self.hub.statuses)}


def _head_label(pull):
    return f"{pull['head']['repo']['full_name'].partition('/')[0]}:{pull['head']['ref']}"
