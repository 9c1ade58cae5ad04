"""`sandbox build`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from cypherfix.cli.screen import Screen
from cypherfix.service.context import Context
from sandbox.docker import DEFAULT_IMAGE, DOCKERFILE


def build(
    _: Context,
    screen: Screen,
    file: Annotated[
        Path | None, Option(metavar="PATH", help="A Dockerfile in place of CypherFix's own.")
    ] = None,
    tag: Annotated[str, Option(metavar="NAME", help="The image's name.")] = DEFAULT_IMAGE,
) -> None:
    """Build the image of the Docker sandbox."""
    from sandbox.docker.building import build_image

    image = build_image(file or DOCKERFILE, tag, screen.tell)
    screen.answer({"image": tag, "id": image})
    screen.show(f"Built {tag}.")
