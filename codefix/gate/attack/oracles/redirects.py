"""Open redirect: a browser would go from the printed address to the payload's host."""

from collections.abc import Iterator

from codefix.gate.attack.interface import Oracle, Payload, Scene
from codefix.gate.attack.oracles.addresses import leads_away, lookalikes, parse
from codefix.gate.attack.oracles.fields import fields


def _payloads(scene: Scene) -> list[Payload]:
    inputs = (
        field.holding(target)
        for field in fields(scene)
        for target in _targets(field.value, f"{scene.mark}.example")
    )
    return [Payload(data, leads_away(scene)) for data in dict.fromkeys(inputs)]


def _targets(ordinary: str, host: str) -> Iterator[str]:
    yield from (
        f"https://{host}/",
        f"HtTpS://{host}/",
        f"//{host}/",
        f"///{host}/",
        f"/\\{host}/",
        f"\\\\{host}/",
        f"/\t/{host}/",
        f" //{host}/",
        f"https:///{host}/",
        # These name another host once they are decoded, resolved or stripped.
        f"/%2f{host}/",
        f"/.//{host}/",
        f"https://{host}//{host}/",
        f"hthttps://tps://{host}/",
        # These go on from a host that the code puts first.
        f"@{host}/",
        f".{host}/",
    )
    if not ordinary.startswith("http:"):  # it is a path to a page that is served over HTTP
        yield f"http:{host}/"
    yield from lookalikes(ordinary, host)
    if good := parse(ordinary).authority:
        yield f"https://{host}\\@{good}/"
        yield f"https://{host}\\{good}/"
        yield f"{ordinary.partition('//')[0]}//{good}//{host}/"


ORACLE = Oracle(
    "open redirect",
    "Pass the input as the target, and print the response's header as `Location: ADDRESS`, without "
    "following it. Print nothing else that holds the input. Give a local path as an ordinary "
    "input, and a whole URL too if some hosts are allowed.",
    _payloads,
)
