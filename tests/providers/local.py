"""The real gateway on a thread, for tests that need a model and no cluster."""

import asyncio
import threading
from types import SimpleNamespace

from cypherfix_core.llm.gateway import Gateway
from cypherfix_core.llm.routes import configure
from cypherfix_core.records.spending import CAMPAIGN_BUDGET, SESSION_BUDGET
from cypherfix_core.settings import Settings


def config_for(server, **variables):
    """What `--model` would make of a stand-in, without touching the environment."""
    values = {name.lower(): value for name, value in (server.environment | variables).items()}
    return configure(server.model, Settings(**values))


class LocalGateway:
    def __init__(
        self,
        config,
        budget=CAMPAIGN_BUDGET,
        session_budget=SESSION_BUDGET,
        on_usage=lambda account, usage: None,
        **options,
    ):
        self._gateway = Gateway(config, budget, session_budget, on_usage, **options)
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)

    def __enter__(self):
        self._thread.start()
        try:
            self.facts = self._run(self._gateway.check())
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        self.stop()
        self._run(self._loop.shutdown_asyncgens())
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    def model(self, account):
        def ask(prompt, on_text=lambda _: None):
            return self._run(self._gateway.ask(account, prompt, on_text))

        return SimpleNamespace(facts=self.facts, ask=ask)

    def close_account(self, account):
        self._run(self._gateway.close_account(account))

    def stop(self):
        self._run(self._gateway.stop())

    def total(self):
        return self._gateway.total

    def _run(self, work):
        return asyncio.run_coroutine_threadsafe(work, self._loop).result()
