"""Cancel: what has not started ends at once, and what runs ends when its warden has killed it."""

from django.db import transaction

from engine.models import CancelRequest
from engine.models.states import OPEN
from engine.sql import Statement, plan_by_index
from engine.state import transitions
from engine.state.ledger import Ledger
from engine.state.runs import request_cancel

# Races with a claim for the ticket's row: either the ticket goes and the claim is refused, or it stays and is stopped.
_WITHDRAW = Statement("DELETE FROM tickets WHERE run_id = %(run_id)s AND token IS NULL RETURNING hold")
_STOP = Statement("UPDATE tickets SET stop = true WHERE run_id = %(run_id)s RETURNING step_id")


@transaction.atomic
def cancel_run(run_id: int, reason: str) -> bool:
    """Returns False when the run had already ended."""
    plan_by_index()
    ledger = Ledger.lock([run_id])
    if not (run := ledger.runs.get(run_id)):
        return False
    if not run.canceling:
        run.canceling, run.reason = True, reason
    holds = [row.hold for row in _WITHDRAW(run_id=run_id) if row.hold]
    request_cancel((hold["run_id"] for hold in holds if "run_id" in hold), f"its parent, run {run_id}, was canceled")
    claimed = {row.step_id for row in _STOP(run_id=run_id)}
    ledger.load_whole_runs()
    for step in ledger.steps.values():
        if step.state in OPEN and step.id not in claimed:
            transitions.cancel(ledger, step)
    ledger.write()
    return True


_ANY_REQUEST = Statement("SELECT run_id FROM cancel_requests ORDER BY run_id LIMIT 100")


def serve_cancel_requests() -> int:
    """One transaction each: a run's lock may not follow the schedule's lock that the end of another takes."""
    run_ids = [row.run_id for row in _ANY_REQUEST()]
    for run_id in run_ids:
        with transaction.atomic():
            if request := CancelRequest.objects.select_for_update(skip_locked=True).filter(run=run_id).first():
                cancel_run(run_id, request.reason)
                request.delete()
    return len(run_ids)
