"""Which messages still count once a ticket was taken back. The test plays the worker, to choose the order of events."""

import json
from datetime import timedelta
from uuid import uuid4

import pytest
from django.db.models import F
from django.utils.timezone import now
from kombu import Connection

from engine.dispatch.dispatcher import Dispatcher
from engine.execution.store import _CLAIM
from engine.models import Process, Ticket
from engine.workflows import save_workflow, start_workflow
from tests.harness.runs import step, unique


class Queue:
    def __init__(self, broker):
        self.name, self._broker, self._dispatcher = unique("queue"), broker, Dispatcher()
        lease = dict.fromkeys(["seen_at", "alive_until", "lease_until"], now() + timedelta(hours=1))
        self._worker = Process.objects.create(id=uuid4(), role="worker", pid=1, queues=[self.name], slots=0, **lease)

    def launch(self, *names, priority):
        steps = [step(name, queue=self.name, priority=priority) for name in names]
        start_workflow(save_workflow(json.dumps({"name": unique(), "steps": steps}))[0])

    def dispatch(self, slots, seconds_later=0):
        Process.objects.filter(id=self._worker.id).update(slots=slots)
        Ticket.objects.update(sent_at=F("sent_at") - timedelta(seconds=seconds_later))
        self._dispatcher.work()

    def deliver(self, count=100):
        """The steps that the next messages start."""
        messages = [self._broker.rpop(self.name) for _ in range(count)]  # RPOP takes a count only from Redis 6.2
        bodies = [json.loads(json.loads(message)["body"]) for message in messages if message]
        identity = {"worker": self._worker.id, "pid": 1}
        return [
            claim.step
            for (id, recalls), *_ in bodies
            for claim in _CLAIM(id=id, recalls=recalls, token=uuid4(), **identity)
        ]


@pytest.fixture
def queue(db, settings):
    with Connection(settings.REDIS_URL) as broker:
        yield Queue(broker.default_channel.client)


def test_the_surplus_loses_its_place_in_the_broker(queue):
    queue.launch("a", "b", "c", "d", priority=1)
    queue.dispatch(slots=3)
    queue.dispatch(slots=1, seconds_later=0.25)
    queue.launch("urgent", priority=9)
    queue.dispatch(slots=4)
    assert queue.deliver() == ["a", "b", "urgent", "c", "d"]


def test_the_surplus_is_the_least_urgent_though_another_has_waited_longer(queue):
    queue.launch("slow", "urgent", priority=9)
    queue.dispatch(slots=4)
    assert queue.deliver(1) == ["slow"]
    queue.launch("a", "b", "c", priority=1)
    queue.dispatch(slots=4, seconds_later=0.15)
    queue.dispatch(slots=1, seconds_later=0.15)
    assert queue.deliver(1) == ["urgent"]
    queue.dispatch(slots=1, seconds_later=0.15)
    assert queue.deliver() == ["a"]


def test_a_slow_message_still_counts_after_it_was_sent_again(queue):
    queue.launch("a", priority=1)
    queue.dispatch(slots=1)
    queue.dispatch(slots=1, seconds_later=60)
    assert [queue.deliver(1), queue.deliver(1)] == [["a"], []]
