"""Resume: a new run that keeps what succeeded, and repeats the rest with everything downstream of it."""

from collections import defaultdict

from django.db import transaction
from django.utils.translation import gettext as _

from engine.errors import Conflict
from engine.models import Run, RunState, State, Step, Ticket
from engine.sql import plan_by_index
from engine.state import items, transitions
from engine.state.ledger import Ledger
from engine.state.propagation import propagate
from engine.state.rows import StepRow
from engine.state.runs import NewRun, check_backlog, start_runs
from engine.state.signals import run_resuming

KEPT = "kept from run"


@transaction.atomic
def resume_run(run_id: int, created_by: str) -> int:
    if not (old := Run.objects.select_for_update(no_key=True).filter(pk=run_id).first()):
        raise Conflict("not_resumable", _("This run has just been removed because of its age."))
    if old.state not in (RunState.FAILED, RunState.CANCELED):
        raise Conflict("not_resumable", _("Only a run that failed or was canceled can be resumed."))
    if successor := old.resumes.first():
        raise Conflict("already_resumed", _("This run was already resumed, as run %d.") % successor.pk)
    check_backlog()
    run_resuming.send(Run, run=old)
    kept = {name: getattr(old, name) for name in ("name", "version_id", "params", "schedule_id")}
    new = NewRun.with_dates_of(old, trigger=Run.Trigger.RESUME, resumed_from_id=old.pk, created_by=created_by, **kept)
    [new_id] = start_runs([new])
    plan_by_index()
    ledger = Ledger.lock([new_id])
    ledger.load_whole_runs()
    _keep_successes(ledger, old)
    propagate(ledger)
    begun = [step.id for step in ledger.changed.values() if step.state != State.PENDING]
    Ticket.objects.filter(run=new_id, step__in=begun).delete()
    ledger.write()
    return new_id


def _keep_successes(ledger: Ledger, old: Run) -> None:
    before: dict[int, list[Step]] = defaultdict(list)  # by position: the step, then its items
    for row in old.steps.order_by("position", "item"):
        before[row.position].append(row)
    steps = {step.position: step for step in ledger.steps.values()}
    stale = _downstream(steps, [position for position, rows in before.items() if rows[0].state != State.SUCCESS])
    for position, (whole, *old_items) in before.items():
        if position in stale:
            continue
        if whole.state == State.SUCCESS:
            _keep(ledger, steps[position], whole)
        elif any(item.state != State.SUCCESS for item in old_items):  # if none failed, their outputs were too large
            transitions.start(ledger, steps[position])
            _keep_items(ledger, steps[position], old_items)


def _downstream(steps: dict[int, StepRow], origins: list[int]) -> set[int]:
    reached: set[int] = set()
    while origins:
        fresh = set(steps[origins.pop()].downstream) - reached
        reached |= fresh
        origins += fresh
    return reached


def _keep(ledger: Ledger, step: StepRow, old: Step) -> None:
    transitions.start(ledger, step)
    transitions.finish(ledger, step, State.SUCCESS, old.reason or f"{KEPT} {old.run_id}", old.output)


def _keep_items(ledger: Ledger, step: StepRow, old_items: list[Step]) -> None:
    for item, old in zip(items.expand(ledger, step, [old.item_value for old in old_items]), old_items, strict=True):
        if old.state == State.SUCCESS:
            _keep(ledger, item, old)
        else:
            ledger.issue_ticket(item)
