"""Runs real campaigns without a cluster: threads take the place of the actors."""

import asyncio
import sys
import uuid
from contextlib import closing
from pathlib import Path

from codefix.campaign.campaign import Campaign
from codefix.campaign.session_events import SessionEvents
from codefix.git.mirror import Mirror
from codefix.publishing.access import check_access
from codefix.publishing.merge_check import try_merged
from codefix.publishing.publisher import Publisher
from codefix.session.session import run_session
from codefix.session.worker import SessionWorker
from codefix.workspace.config import NodeConfig
from codefix.workspace.node import Node
from cypherfix.service.context import Context
from cypherfix.service.fixes.planning import plan_campaign
from cypherfix.service.remediations.selection import select
from cypherfix.service.setup import repositories
from cypherfix.service.triaging.triage import run_triage
from cypherfix_core.events import FixEnded
from cypherfix_core.home import Home
from cypherfix_core.records.filters import Filter
from cypherfix_core.records.options import CampaignRequest, FixOptions, Mode
from cypherfix_core.records.repositories import Project
from cypherfix_core.store import Store
from sandbox.interface import SandboxChoice


class ThreadExecutor:
    def __init__(self, context, sandbox, session_events, gateway):
        settings = context.settings
        self.config = NodeConfig(context.home.mirrors, context.work, sandbox, settings.secrets)
        self.node = Node(self.config, settings.forge)
        self.publisher = Publisher(context.home, settings.forge, settings.signing_key)
        self.access = context.home, settings.forge, settings.signing_key
        self.forge = settings.forge
        self.session_events = session_events
        self.gateway = gateway

    async def start(self):
        pass

    async def close(self):
        pass

    async def fetch(self, repository, known):
        return Mirror(self.config.mirrors, repository).update(self.forge, known)

    async def check_access(self, base):
        check_access(*self.access, base)

    async def competitors(self, base):
        return self.publisher.competitors(base)

    async def merge(self, *arguments):
        return self.publisher.merge(*arguments)

    async def try_merged(self, *arguments):
        return await asyncio.to_thread(try_merged, *arguments, self.config, self.node)

    async def fix(self, job):
        uses_model = self.gateway and job.may_use_model
        model = self.gateway.model(job.remediation.id) if uses_model else None
        return await asyncio.to_thread(self._session, job, model)

    def _session(self, job, model):
        with closing(SessionWorker(self.config, self.node, self.session_events)) as worker:
            return run_session(job, worker, self.session_events, model)

    async def group(self, *arguments):
        return self.publisher.group(*arguments)

    async def publish(self, *arguments):
        return self.publisher.publish(*arguments)


class User:
    """Each method is one command, with a context of its own."""

    def __init__(self, folder):
        self.home = Home.at(folder)
        self.store = Store(self.home, "default")

    def context(self):
        return Context(self.home, Project("default", "default"))

    def triage(self, repository, *reports, **settings):
        with self.context() as context:
            named = repositories.add(
                context, str(repository), venv=Path(sys.prefix), **settings
            ).repository
            return run_triage(context, reports, repository=named).remediations

    def fix(
        self,
        chosen=None,
        mode=Mode.PUBLISH,
        sandbox=SandboxChoice.NONE,
        executor=ThreadExecutor,
        gateway=None,
        **more,
    ):
        """The fixes, by their remediation's title."""
        options = FixOptions(mode, model=gateway and gateway.facts.name, **more)
        with self.context() as context:
            chosen = select(context, Filter(), chosen or None).chosen
            plan = plan_campaign(context, uuid.uuid4().hex, chosen, options)
            request = CampaignRequest(plan.remediation_ids, options)
            context.store.campaigns.create(plan.id, request, context.who)
            its_executor = executor(
                context, sandbox, SessionEvents(context.store, plan.id), gateway
            )
            asyncio.run(Campaign(plan, context.store, its_executor).run())
        titles = {
            one.remediation.id: one.remediation.title for one in self.store.remediations.all()
        }
        events = [logged.event for logged in self.store.events.read(plan.id)]
        return Fixes(
            {titles[e.fix.remediation_id]: e.fix for e in events if isinstance(e, FixEnded)}
        )

    def run(self, repository, *reports, **options):
        return self.fix(self.triage(repository, *reports), **options)

    def tracked(self, *words):
        return [
            tracked
            for tracked in self.store.remediations.all()
            if any(word in tracked.remediation.title for word in words)
        ]


class Fixes(dict):
    def about(self, word):
        (fix,) = [fix for title, fix in self.items() if word in title]
        return fix

    @property
    def outcomes(self):
        return sorted(fix.outcome for fix in self.values())
