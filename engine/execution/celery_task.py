"""The one Celery task, which runs an attempt, and the signal handlers that record how it ended."""

import logging
import os
from socket import socket
from typing import Any, NoReturn
from uuid import UUID

from celery import Celery, Task
from celery.exceptions import WorkerLostError
from celery.signals import task_failure, task_success
from celery.worker.request import Request

from engine.execution.attempt import Attempt
from engine.execution.store import Store
from engine.execution.supervision import Supervision, Terminated
from engine.models.states import FAILURES
from engine.state.channels import ATTEMPT_TASK

logger = logging.getLogger(__name__)


class AttemptFailed(Exception):
    """Tells Celery, and so Flower, that the attempt failed. The details go to the database alone."""


class AttemptRequest(Request):
    def on_failure(self, exc_info: Any, send_failed_event: bool = True, return_ok: bool = False) -> None:
        """Every timeout and cancel ends a pool process, which deserves a line but no traceback."""
        if lost := exc_info.type is WorkerLostError:
            logger.info("A pool process ended during %s (%s)", self.name, exc_info.exception.exc)
        super().on_failure(exc_info, send_failed_event, return_ok or lost)


class RunAttempt(Task):
    name = ATTEMPT_TASK
    throws = (AttemptFailed,)
    typing = False
    Request = AttemptRequest

    def join(self, warden_door: socket, worker_id: UUID) -> None:
        """Called once in each pool process."""
        try:
            self._supervision = Supervision(warden_door)
        except Exception:
            _die("A pool process could not reach the warden")
        self._store = Store(worker_id, os.getpid())
        self._ended: tuple[Attempt, Any, str] | None = None

    def run(self, ticket_id: int, recalls: int) -> None:
        if self._supervision.has_warden() and (claim := self._store.claim(ticket_id, recalls)):
            attempt = Attempt(claim, self._store, self._supervision)
            ids = {"run_id": claim.run_id, "step": claim.step, "attempt": claim.attempt, "task": claim.job["task"]}
            logger.info("Step started", extra=ids)
            try:
                result, log = attempt.run()
            except (SystemExit, Terminated):  # a SIGTERM just as the task ended
                os._exit(1)
            except BaseException:
                _die("An attempt could not be supervised")
            self._ended = attempt, result, log
            logger.info("Step ended %s", result.outcome, extra=ids)
            if result.outcome in FAILURES:
                raise AttemptFailed(f"attempt {claim.attempt} of a step in run {claim.run_id}")

    def record(self) -> None:
        if ended := self._ended:
            self._ended = None
            attempt, result, log = ended
            self._store.report(attempt.claim.key, result, log)
            if attempt.terminated:
                os._exit(1)


def _record(sender: Any, exception: BaseException | None = None, **_: Any) -> None:
    # Celery also signals a lost pool process, in the worker's main one; that is the warden's to report.
    if isinstance(sender, RunAttempt) and hasattr(sender, "_store"):
        try:
            if exception and not isinstance(exception, AttemptFailed):
                raise exception
            sender.record()
        except Exception:
            _die("An attempt could not be recorded")


def _die(message: str) -> NoReturn:
    """Celery would swallow the error and leave the attempt running for good. If we die, the warden reports it."""
    try:
        logger.exception(message)
    finally:
        os._exit(1)


def register(app: Celery) -> RunAttempt:
    task_success.connect(_record)
    task_failure.connect(_record)
    return app.register_task(RunAttempt())
