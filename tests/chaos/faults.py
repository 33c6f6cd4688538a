"""The soak's faults. Those that last are undone later by `tend`, so they overlap with the ones that follow."""

import signal
import time
from collections import Counter
from contextlib import suppress
from functools import partial

import psutil
from django.test import override_settings

from config.stack.process import send
from engine.dispatch.publisher import Message, Publisher
from engine.models import Ticket
from tests.chaos.cluster import DAEMONS, pool_of, warden_of


def deliver_again(stack, tickets, queue="default"):
    with override_settings(REDIS_URL=stack.redis_url):
        Publisher().publish([Message(queue, ticket.id, ticket.recalls, "a duplicate") for ticket in tickets])


class Faults:
    def __init__(self, cluster, random, lease):
        self._cluster, self._random, self._lease = cluster, random, lease
        self._undo = {}  # by victim: when, and how
        self.blows, self.counts = [], Counter()
        self.kinds = {
            "worker killed": partial(self._on_part, "worker", self._kill),
            "worker's main process killed": partial(self._on_part, "worker", self._kill_main),
            "warden killed": partial(self._on_part, "worker", self._kill_warden),
            "pool process killed": partial(self._on_part, "worker", self._kill_pool_process),
            "pool process frozen": partial(self._on_part, "worker", self._freeze_pool_process),
            "worker frozen": partial(self._on_part, "worker", self._freeze),
            "worker stopped by SIGTERM": partial(self._on_part, "worker", lambda part: part.signal(signal.SIGTERM)),
            **{f"{role} killed": partial(self._on_part, role, self._kill) for role in DAEMONS},
            **{f"{role} frozen": partial(self._on_part, role, self._freeze) for role in DAEMONS},
            "Redis killed and emptied": partial(self._on_server, cluster.redis, "crash", "restart"),
            "Redis frozen": partial(self._on_server, cluster.redis, "freeze", "thaw"),
            "PostgreSQL stopped at once": partial(self._on_server, cluster.postgres, "crash", "restart"),
            "messages delivered twice": self._duplicate,
        }

    def plan(self, count):
        """Each kind once, in a seeded order, and then again."""
        rounds = range(count // len(self.kinds) + 1)
        return [kind for _ in rounds for kind in self._random.sample(list(self.kinds), len(self.kinds))][:count]

    def inflict(self, kind):
        """Returns False when there is no victim yet."""
        self.counts[kind] += (done := self.kinds[kind]())
        return done

    def tend(self):
        for victim, (at, undo) in list(self._undo.items()):
            if at <= time.monotonic():
                del self._undo[victim]
                undo()
        self._cluster.revive()

    @property
    def lasting(self):
        return bool(self._undo)

    def _later(self, victim, undo):
        """Most faults are brief, and some outlast the lease."""
        seconds = self._lease + 1.5 if self._random.random() < 0.2 else self._random.uniform(0.1, 2)
        self._undo[victim] = time.monotonic() + seconds, undo

    def _on_part(self, role, action):
        if victims := [part for part in self._cluster.at_work(role) if part not in self._undo]:
            with suppress(psutil.NoSuchProcess, IndexError):  # it is still leaving after an earlier fault
                action(self._random.choice(victims))
                return True
        return False

    def _on_server(self, server, action, undo):
        if server in self._undo:
            return False
        getattr(server, action)()
        self._later(server, getattr(server, undo))
        return True

    def _strike(self, pid, hit):
        hit()
        self.blows.append((pid, time.time()))

    def _kill(self, part):
        self._strike(part.pid, part.kill)

    def _kill_main(self, part):
        self._strike(part.pid, part.process.kill)

    def _kill_warden(self, part):
        self._strike(part.pid, warden_of(part).kill)

    def _kill_pool_process(self, part):
        victim = self._random.choice(pool_of(part))
        self._strike(victim.pid, victim.kill)

    def _freeze_pool_process(self, part):
        """No blow: the worker keeps its lease, so the outcome must be recorded."""
        victim = self._random.choice(pool_of(part))
        victim.suspend()
        self._later(victim, partial(send, [victim], signal.SIGCONT))

    def _freeze(self, part):
        self._strike(part.pid, partial(part.signal_tree, signal.SIGSTOP))
        self._later(part, partial(part.signal_tree, signal.SIGCONT))

    def _duplicate(self):
        if self._cluster.redis in self._undo:
            return False
        tickets = list(Ticket.objects.order_by("-status")[:30])
        deliver_again(self._cluster, tickets)
        return bool(tickets)
