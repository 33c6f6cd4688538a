import decimal
import logging
import os
import signal
import socket
import sys
from contextlib import contextmanager

import pytest
from django.db import transaction
from django.utils import timezone, translation

from engine.execution.residue import Residue


@contextmanager
def changed(change, undo):
    before = change()
    try:
        yield
    finally:
        undo(before)


HANDLER = logging.NullHandler()
CHANGES = {
    "umask": lambda: changed(lambda: os.umask(0o123), os.umask),
    "signal": lambda: changed(
        lambda: signal.signal(signal.SIGCHLD, signal.SIG_IGN), lambda old: signal.signal(signal.SIGCHLD, old)
    ),
    "alarm": lambda: changed(lambda: signal.alarm(600), lambda _: signal.alarm(0)),
    "argv": lambda: changed(lambda: sys.argv.append("--full"), lambda _: sys.argv.pop()),
    "log handler": lambda: changed(
        lambda: logging.root.addHandler(HANDLER), lambda _: logging.root.removeHandler(HANDLER)
    ),
    "logging off": lambda: changed(logging.disable, lambda _: logging.disable(logging.NOTSET)),
    "socket timeout": lambda: changed(lambda: socket.setdefaulttimeout(9), socket.setdefaulttimeout),
    "decimal": lambda: decimal.localcontext(prec=3),
    "time zone": lambda: timezone.override("Asia/Tokyo"),
    "language": lambda: translation.override("zh-hans"),
    "transaction": transaction.atomic,
}


@pytest.fixture(autouse=True)
def no_timer():
    """The test's own time limit may be an alarm."""
    timer = signal.setitimer(signal.ITIMER_REAL, 0)
    yield
    signal.setitimer(signal.ITIMER_REAL, *timer)


@pytest.mark.django_db(transaction=True)
@pytest.mark.parametrize("what", CHANGES)
def test_a_change_to_the_process_counts_until_it_is_undone(what):
    residue = Residue()
    with CHANGES[what]():
        assert residue.has_changes()
    assert not residue.has_changes()


def test_closed_standard_input_counts(monkeypatch):
    with open(os.devnull) as stdin:
        monkeypatch.setattr(sys, "stdin", stdin)
        residue = Residue()
    assert residue.has_changes()
