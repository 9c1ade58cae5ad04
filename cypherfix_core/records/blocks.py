"""A diff block: one edit to one file, as a person sees it before deciding on it."""

from enum import StrEnum

from msgspec import Struct


class BlockStatus(StrEnum):
    PENDING = "pending"
    ACCEPTED = "accepted"
    REJECTED = "rejected"


class Block(Struct, frozen=True, kw_only=True):
    """RedAmon's eleven fields. Every text in it is masked."""

    block_id: str
    file_path: str
    language: str
    old_code: str
    new_code: str
    context_before: str
    context_after: str
    start_line: int
    end_line: int
    description: str = ""
    status: BlockStatus = BlockStatus.PENDING
