"""Puts attempts on the executor-in queues, as Celery task messages."""

import logging
import time
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from typing import Any, NamedTuple
from uuid import uuid4

from django.conf import settings
from kombu import Connection

from engine.sql import as_json
from engine.state.channels import ATTEMPT_TASK

logger = logging.getLogger(__name__)

PAUSE_SECONDS = 0.5


class Message(NamedTuple):
    queue: str
    ticket_id: int
    recalls: int
    task: str


class Publisher:
    def __init__(self) -> None:
        self._broker: Any = None
        self._failed_at: float | None = None

    def publish(self, messages: Sequence[Message]) -> None:
        """Never raises: what does not arrive stays unclaimed, and is sent again."""
        if not messages or (self._failed_at and time.monotonic() < self._failed_at + PAUSE_SECONDS):
            return
        try:
            self._send(messages)
            self._failed_at = None
        except Exception as error:
            if self._failed_at is None:
                logger.warning("dispatcher is waiting for Redis: %s", error.__cause__ or error)
            with suppress(Exception):
                self._broker.collect()
            self._broker, self._failed_at = None, time.monotonic()

    def _send(self, messages: Sequence[Message]) -> None:
        if self._broker is None:
            self._broker = Connection(settings.REDIS_URL, transport_options=settings.CELERY_BROKER_TRANSPORT_OPTIONS)
            self._broker.ensure_connection(max_retries=0)
        batches = defaultdict(list)
        for message in messages:
            batches[message.queue].append(_encoded(*message))
        for queue, batch in batches.items():
            self._broker.default_channel.client.lpush(queue, *batch)


def _encoded(queue: str, ticket_id: int, recalls: int, task: str) -> str:
    """As kombu keeps one in Redis. Its producer costs several times as much, and makes a new client for each call."""
    task_id = str(uuid4())
    return as_json(
        {
            "body": f"[[{ticket_id}, {recalls}], {{}}, null]",
            "content-type": "application/json",
            "content-encoding": "utf-8",
            "headers": {"task": ATTEMPT_TASK, "id": task_id, "shadow": task},
            "properties": {"delivery_tag": task_id, "delivery_info": {"exchange": "", "routing_key": queue}},
        }
    )
