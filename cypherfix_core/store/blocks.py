"""Reads the diff blocks of many remediations' sessions back from the log."""

from collections.abc import Collection, Iterator
from typing import Any

from msgspec import json
from msgspec.structs import replace
from sqlalchemy import Row, select

from cypherfix_core.events import BlockDecided, BlockProposed, FixEnded
from cypherfix_core.records.blocks import Block, BlockStatus
from cypherfix_core.store import schema
from cypherfix_core.store.database import Database
from cypherfix_core.store.rows import batches

_DECODER = json.Decoder(BlockProposed | BlockDecided | FixEnded)
_KINDS = [kind.__struct_config__.tag for kind in (BlockProposed, BlockDecided, FixEnded)]
_columns = schema.events.c


def latest_blocks(
    database: Database, project_id: str, ids: Collection[str]
) -> dict[str, list[Block]]:
    blocks: dict[str, dict[str, Block]] = {}
    at_work: dict[str, str] = {}  # the campaign of each session that has made an edit
    for row in _events(database, project_id, ids):
        match _DECODER.decode(row.record):
            case BlockProposed(key, block):
                if at_work.get(key) != row.run_id:
                    at_work[key], blocks[key] = row.run_id, {}
                blocks[key][block.block_id] = block
            case BlockDecided(key, block_id, accepted) if block_id in blocks.get(key, ()):
                status = BlockStatus.ACCEPTED if accepted else BlockStatus.REJECTED
                blocks[key][block_id] = replace(blocks[key][block_id], status=status)
            case FixEnded(fix):
                at_work.pop(fix.remediation_id, None)
    return {key: list(its.values()) for key, its in blocks.items()}


def _events(database: Database, project_id: str, ids: Collection[str]) -> Iterator[Row[Any, Any]]:
    query = select(_columns.run_id, _columns.record).order_by(_columns.number)
    query = query.where(_columns.project_id == project_id, _columns.kind.in_(_KINDS))
    for batch in batches(ids):
        with database.reading() as connection:
            rows = connection.execute(query.where(_columns.remediation_id.in_(batch))).all()
        yield from rows
