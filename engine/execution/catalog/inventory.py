"""What a worker says about its task modules, when asked over Celery's control channel.

A worker imports an edit only before its next step, so what it last loaded would make an idle one look out of date.
It answers with the files that its next step would run, and imports nothing to do so.
"""

import json
import mmap
import os
from contextlib import suppress
from hashlib import sha256
from pathlib import Path
from typing import Any

from celery import Celery
from celery.worker.control import inspect_command

from engine.execution.catalog import Catalog, look, on_load

COMMAND = "task_modules"
PATIENCE_SECONDS = 3.0
MOST_ERRORS = 100


def keep_inventory() -> None:
    """Call it in the worker before it forks."""
    # Shared with the pool processes, which are the ones that import edits. Only the pages written take memory.
    board = mmap.mmap(-1, 1024 * 1024)

    def note(loaded: Catalog, fingerprint: object) -> None:
        errors = {module: error[:500] for module, error in list(loaded.errors.items())[:MOST_ERRORS]}
        text = json.dumps({_digest(repr(fingerprint).encode()): errors}).encode() + b"\0"
        board[: len(text)] = text

    @inspect_command(name=COMMAND)
    def task_modules(state: Any) -> dict[str, Any]:
        """The digest of each task module, and the errors of those that did not import."""
        _, modules, fingerprint = look()
        answer: dict[str, Any] = {"pid": os.getpid(), "digests": {}, "errors": {}}
        for name, file in modules:
            with suppress(OSError):
                answer["digests"].setdefault(name, _digest(Path(file).read_bytes().replace(b"\r\n", b"\n")))
        with suppress(ValueError, KeyError):  # being written, or about files that have changed since
            answer["errors"] = json.loads(board[: board.find(b"\0", 0)])[_digest(repr(fingerprint).encode())]
        return answer

    on_load.append(note)


def ask_workers(names: list[str]) -> dict[tuple[str, int], dict[str, Any]]:
    """The answers that come in time, by name and process id: the workers of one host share a name by default."""
    with Celery(set_as_current=False, fixups=[]) as app:
        app.config_from_object("django.conf:settings", namespace="CELERY")
        with app.connection_for_write() as broker:
            broker.ensure_connection(max_retries=0)
            replies = app.control.broadcast(
                COMMAND, destination=names, connection=broker, reply=True, timeout=PATIENCE_SECONDS
            )
    return {(name, answer["pid"]): answer for reply in replies for name, answer in reply.items() if "pid" in answer}


def _digest(data: bytes) -> str:
    return sha256(data).hexdigest()[:12]
