"""Notices what a task leaves in its process that would reach the steps after it."""

import _signal  # `signal` makes an enum of each handler, at ten times the cost
import decimal
import logging
import os
import signal
import socket
import sys
import threading
from typing import Any

from django.db import connections

from engine.sql import Statement

# Not SIGTERM, whose handler is set for each attempt.
_SIGNALS = (signal.SIGALRM, signal.SIGCHLD, signal.SIGHUP, signal.SIGINT, signal.SIGPIPE)
_HAS_WRITTEN = Statement("SELECT pg_current_xact_id_if_assigned() IS NOT NULL AS written")


class Residue:
    """Make it just before the task is called."""

    def __init__(self) -> None:
        # The undecoded mapping, since decoding every variable would cost more than a quick step does.
        self._environment = dict(os.environ._data)  # type: ignore[attr-defined]
        self._threads = set(threading.enumerate())
        self._streams = sys.stdin, sys.stdout, sys.stderr  # `exit()` closes the first
        self._settings = _settings()

    def has_threads(self) -> bool:
        return not self._threads.issuperset(threading.enumerate())

    def has_changes(self) -> bool:
        try:
            closed = any(stream.closed for stream in self._streams)
        except ValueError:  # detached
            return True
        changed = os.environ._data != self._environment  # type: ignore[attr-defined]
        return closed or changed or _settings() != self._settings or _has_alarm() or _has_open_transaction()


def _settings() -> tuple[Any, ...]:
    """What a script sets for its whole process, expecting to be alone in it."""
    os.umask(umask := os.umask(0o077))
    arithmetic = decimal.getcontext()
    return (
        umask,
        tuple(map(_signal.getsignal, _SIGNALS)),
        tuple(sys.argv),
        (tuple(logging.root.handlers), logging.root.level, logging.root.manager.disable),
        socket.getdefaulttimeout(),
        (arithmetic.prec, arithmetic.rounding),
    )


def _has_alarm() -> bool:
    return any(signal.getitimer(signal.ITIMER_REAL))


def _has_open_transaction() -> bool:
    """Django never reopens a connection that was closed inside `atomic`."""
    return any(each.connection and not each.autocommit for each in connections.all(initialized_only=True))


def has_uncommitted_writes() -> bool:
    return _has_open_transaction() and _HAS_WRITTEN()[0].written
