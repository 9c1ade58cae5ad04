"""The `/cypherfix` comments that a project's server has seen."""

from msgspec import json

from cypherfix_core.records.forges import CommentCommand
from cypherfix_core.store import schema
from cypherfix_core.store.rows import ProjectRows


class CommentCommands(ProjectRows):
    _table = schema.comment_commands

    def all(self) -> list[CommentCommand]:
        return [json.decode(row.record, type=CommentCommand) for row in self._select()]

    def has(self, command_id: str) -> bool:
        return bool(self._select_ids([command_id]))

    def claim(self, command: CommentCommand) -> bool:
        """Of several who see a comment at once, one gets True."""
        with self._database.writing():
            if is_new := not self.has(command.id):
                self.save(command)
        return is_new

    def save(self, command: CommentCommand) -> None:
        self._replace({command.id: command})
