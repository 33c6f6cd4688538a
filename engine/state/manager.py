"""The state manager's loop: reports first, and the slower duties between batches.

Each duty keeps its own time, and returns the seconds after which it wants another turn.
"""

import time

from engine.state import reports
from engine.state.canceling import serve_cancel_requests
from engine.state.chores import CHORE_SECONDS, Chores

LINGER_SECONDS_A_MESSAGE = 0.0015
MAX_LINGER_SECONDS = 0.025
SECOND_LOOK_SECONDS = 0.02
LOOK_SECONDS = 0.2
IDLE_AFTER_SECONDS = 2.0  # longer than the rest after which the dispatcher wakes us


class StateManager:
    def __init__(self) -> None:
        self._intake, self._lookout, self._chores = Intake(), Lookout(), Chores()

    def work(self) -> float:
        try:
            applied, pause = self._intake.work()
            return min(pause, self._lookout.work(applied), self._chores.work(applied))
        except Exception:
            self._chores.leases.interrupt()
            raise


class Intake:
    """Applies the reports. One that was filed beside a batch sent no NOTIFY, so it looks again, less and less often."""

    def __init__(self) -> None:
        self._pause = CHORE_SECONDS

    def work(self) -> tuple[int, float]:
        """Also returns how many it applied."""
        if not (batch := reports.apply_reports()):
            self._pause = min(4 * self._pause, CHORE_SECONDS)
            return 0, self._pause
        if len(batch) < reports.BATCH and batch[0].unclaimed:
            # While the workers have messages to get on with, nobody waits for us, and larger batches cost far less.
            time.sleep(min(batch[0].unclaimed * LINGER_SECONDS_A_MESSAGE, MAX_LINGER_SECONDS))
        more = len(batch) >= reports.BATCH or batch[0].in_flight > len(batch)
        self._pause = SECOND_LOOK_SECONDS / 16 if more else SECOND_LOOK_SECONDS
        return len(batch), 0 if more else self._pause


class Lookout:
    """Finds steps that have started and requests to cancel: regularly while work goes on, and otherwise when woken."""

    def __init__(self) -> None:
        self._due = self._idle_at = 0.0

    def work(self, applied: int) -> float:
        if time.monotonic() >= min(self._due, self._idle_at):
            if reports.notice_starts() or applied:
                self._idle_at = time.monotonic() + IDLE_AFTER_SECONDS
            if serve_cancel_requests():
                self._due = 0
                return 0
            self._due = time.monotonic() + LOOK_SECONDS
        now = time.monotonic()
        return CHORE_SECONDS if now >= self._idle_at else max(0, self._due - now)
