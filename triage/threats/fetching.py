"""Fetches KEV, EPSS and OSV's records at the same time. One that fails stops no other."""

import asyncio
from collections.abc import Mapping, Sequence
from urllib.parse import urlsplit

from aiohttp import ClientError, ClientResponse, ClientSession, ClientTimeout
from msgspec import DecodeError, Struct, json

from cypherfix_core.errors import CypherFixError, InputError
from cypherfix_core.records.threats import EPSS, KEV, LABELS, OSV, Advisory, Feed, today
from cypherfix_core.reports.reading import read_content
from triage.threats import limits, osv
from triage.threats.files import ThreatRecords

_TRANSIENT = (408, 429, 500, 502, 503, 504)
_NOT_FOUND_CODE = 5
_ALIASES_FOLLOW = "aliases were:"


class _FetchError(CypherFixError):
    """Only the cause, and never the address, which may hold a mirror's password."""


class _OsvError(Struct, frozen=True):
    code: int
    message: str = ""


def fetch(urls: Mapping[str, str], names: Sequence[str]) -> ThreatRecords:
    """`names` are advisory ids, in the order in which to ask OSV about them."""
    for kind, url in urls.items():
        _check(kind, url)
    return asyncio.run(_fetch(urls, names))


def _check(kind: str, url: str) -> None:
    try:
        address = urlsplit(url)
        is_plain = address.scheme in ("http", "https") and address.hostname and address.port != 0
    except ValueError:
        is_plain = False
    if not is_plain:
        raise InputError(
            f"{_setting(kind)}: not a web address; give a file as `cypherfix threats update FILE`"
        )


async def _fetch(urls: Mapping[str, str], names: Sequence[str]) -> ThreatRecords:
    feeds: list[Feed] = []
    causes: dict[str, str] = {}

    async def add_feed(kind: str) -> None:
        try:
            feeds.append(await _feed(session, kind, urls[kind]))
        except _FetchError as error:
            causes[kind] = str(error)

    async with ClientSession(trust_env=True, headers={"User-Agent": "cypherfix"}) as session:
        lookup = _OsvLookup(session, urls[OSV])
        await asyncio.gather(add_feed(KEV), add_feed(EPSS), lookup.run(names))
    if unanswered := lookup.wanted - lookup.answers.keys():
        causes[OSV] = f"{lookup.cause}, for {len(unanswered)} of {len(lookup.wanted)} ids"
    failures = [
        f"{label}: {causes[kind]}; what was held is kept. Try again, or check {_setting(kind)}"
        for kind, label in LABELS.items()
        if kind in causes
    ]
    return ThreatRecords(feeds, list(lookup.answers.values()), failures)


async def _feed(session: ClientSession, kind: str, url: str) -> Feed:
    _, content = await _get(session, url, limits.FEED_SECONDS, limits.FEED_BYTES)
    try:
        feed = (await asyncio.to_thread(read_content, "the answer", content, ())).feed
    except InputError as error:
        raise _FetchError("the answer is not this feed, or is damaged") from error
    if not feed or feed.name != kind or not feed.scores:
        raise _FetchError("the answer is not this feed, or is empty")
    return feed


class _OsvLookup:
    """Asks about ids and then their aliases, as a CVE's own record seldom names the package."""

    def __init__(self, session: ClientSession, url: str) -> None:
        self._session = session
        self._url = f"{url.rstrip('/')}/v1/vulns"
        self._failures = 0
        self.wanted: set[str] = set()
        self.answers: dict[str, Advisory] = {}
        self.cause = ""

    async def run(self, names: Sequence[str]) -> None:
        self.wanted |= set(names)
        waiting = iter(names)

        async def work() -> None:
            for name in waiting:
                await self._ask(name, limits.ALIAS_STEPS)

        try:
            async with asyncio.timeout(limits.OSV_SECONDS):
                await asyncio.gather(*(work() for _ in range(limits.OSV_AT_ONCE)))
        except TimeoutError:
            self.cause = f"no answer within {limits.OSV_SECONDS:g} s"

    async def _ask(self, name: str, steps: int) -> None:
        if self._failures >= limits.OSV_FAILURES:
            return
        try:
            self.answers[name] = advisory = await self._advisory(name)
        except _FetchError as error:
            self._failures += 1
            self.cause = str(error)
            return
        aliases = [alias for alias in advisory.aliases if steps and alias not in self.wanted]
        self.wanted.update(aliases)
        for alias in aliases:
            await self._ask(alias, steps - 1)

    async def _advisory(self, name: str) -> Advisory:
        status, content = await _get(
            self._session, f"{self._url}/{name}", limits.RECORD_SECONDS, limits.RECORD_BYTES, 404
        )
        try:
            if status == 200:
                record = json.decode(content, type=osv.Record)
                if record.id.casefold() == name.casefold():
                    return osv.advisory_of(record, today())
            # Any server answers 404 to a wrong address. Only OSV's own says that it has no record.
            elif (refusal := json.decode(content, type=_OsvError)).code == _NOT_FOUND_CODE:
                hints = refusal.message.partition(_ALIASES_FOLLOW)[2].split()
                return Advisory(name, today(), aliases=osv.aliases_among(hints, name))
        except (DecodeError, UnicodeDecodeError, RecursionError):
            pass
        raise _FetchError(f"the answer (status {status}) is not the record that was asked for")


async def _get(
    session: ClientSession, url: str, seconds: float, most_bytes: int, *also_fine: int
) -> tuple[int, bytes]:
    pause, cause = 0.0, ""
    for attempt in range(limits.ATTEMPTS):
        await asyncio.sleep(min(pause, limits.LONGEST_PAUSE_SECONDS))
        pause = limits.FIRST_PAUSE_SECONDS * 2**attempt
        try:
            async with session.get(url, timeout=ClientTimeout(seconds)) as response:
                if response.status in (200, *also_fine):
                    return response.status, await _content(response, most_bytes)
                cause = f"the server answered with status {response.status}"
                if response.status not in _TRANSIENT:
                    break
                if (asked := response.headers.get("Retry-After", "")).isdecimal():
                    pause = float(asked)
        except TimeoutError:
            cause = f"no answer within {seconds:g} s"
        except (ClientError, ValueError) as error:
            cause = f"no answer ({type(error).__name__})"
    raise _FetchError(cause)


async def _content(response: ClientResponse, most_bytes: int) -> bytes:
    content = bytearray()
    async for chunk in response.content.iter_any():
        content += chunk
        if len(content) > most_bytes:
            raise _FetchError(f"the answer is larger than {most_bytes / 1_000_000:g} MB")
    return bytes(content)


def _setting(kind: str) -> str:
    return f"CYPHERFIX_{kind.upper()}_URL"
