from types import SimpleNamespace

import pytest

from codefix.campaign.session_events import SessionEvents
from codefix.session import approval
from codefix.session.approval import Approval, UnansweredError
from codefix.session.reporter import Reporter
from codefix.tools.blocks import block_for
from cypherfix_core.records.changes import Edit


def test_edit_waits_five_minutes_for_a_decision(user, monkeypatch):
    pauses = []  # each takes ten seconds
    clock = SimpleNamespace(monotonic=lambda: 10 * len(pauses), sleep=pauses.append)
    monkeypatch.setattr(approval, "time", clock)
    asking = Approval(Reporter("fix", SessionEvents(user.store, "campaign"), ()), of_each_edit=True)
    asking.show(block := block_for(Edit("app.py", b"a", b"b"), ()))

    with pytest.raises(UnansweredError):
        asking.objection(block)

    assert 300 <= clock.monotonic() <= 320
