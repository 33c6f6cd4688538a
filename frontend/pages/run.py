"""The run page: a run and one of its steps, now or as they stood at an event."""

from collections import Counter, defaultdict
from typing import Any

from django.db.models import Case, Count, When
from django.http import Http404
from django.utils import timezone
from django.utils.translation import gettext as _

from engine.dispatch.waiting import explain
from engine.models import Event, Run, RunState, State, Step
from engine.models.states import FAILURES, OPEN
from engine.state.logs import read_log
from engine.state.replay import rewind
from frontend.display import length
from frontend.pages.gantt import add_timings
from frontend.pages.graph import graph_of_version
from frontend.pages.tickets import awaiting_approval

LOG_TAIL = 100_000
ITEMS_SHOWN = 100
EVENTS_SHOWN = 6
_MOST_TELLING = {State.FAILED: 0, State.TIMEOUT: 0, State.RUNNING: 1, State.RETRYING: 1}


def run_page(
    run: Run, step_name: str, attempt: int | None, event_number: int | None, items_from: int
) -> dict[str, Any]:
    """`event_number` counts the run's events from 1."""
    number = min(event_number or run.event_count, run.event_count)
    events = list(run.events.order_by("id")[max(number - EVENTS_SHOWN, 0) : number])
    past = events[-1] if events and number < run.event_count else None
    steps, items = _steps(run, past)
    nodes = graph_of_version(run.version_id)
    if not steps or len(steps) != len(nodes):
        raise Http404  # Retention is deleting it.
    for node, step in zip(nodes, steps, strict=True):
        node["state"] = step.state.lower()
        if counts := items.get(step.position):
            node["items"] = f"{counts[State.SUCCESS]}/{counts.total()}"
    until = past.at if past else run.finished_at or timezone.now()
    add_timings(run, nodes, steps, until)
    approvals = [] if past else list(awaiting_approval(run.tickets.all()).select_related("step").order_by("id")[:20])
    for ticket in approvals:
        nodes[ticket.step.position]["state"] = "approval"
    telling = min(steps, key=lambda step: _MOST_TELLING.get(State(step.state), 2))
    step = (step_name and run.steps.filter(name=step_name).first()) or run.steps.get(pk=telling.pk)
    labels = {state.lower(): state.label for state in State} | {"approval": _("Awaiting approval")}
    total = until - run.created_at
    return {
        "run": run,
        "past": past,
        "approvals": approvals,
        "counts": [(state, run.counts[state]) for state in State if run.counts.get(state)],
        "resumable": not past and run.state in (RunState.FAILED, RunState.CANCELED),
        "successor": run.resumes.first(),
        "children": run.children.order_by("-id")[:10],
        "events": list(zip(range(number, 0, -1), reversed(events), strict=False)),
        "event_number": number,
        "axis": [length(total * quarter / 4) for quarter in range(5)],
        "drawing": {
            "nodes": nodes,
            "labels": labels,
            "selected": step.position,
            "seconds": total.total_seconds() or 1,
            "event": number,
            "events": run.event_count,
        },
        **_step_panel(run, step, attempt, past),
        **(_items(run, step, items[step.position], items_from, past) if step.position in items else {}),
    }


def _steps(run: Run, past: Event | None) -> tuple[list[Step], dict[int, Counter[str]]]:
    """The steps of the definition and, by position, how many of their items are in each state."""
    rows = run.steps.only("run", "position", "item", "name", "state", "attempt", "started_at", "finished_at")
    items: dict[int, Counter[str]] = defaultdict(Counter)
    if past:
        steps = rewind(run, past.pk, rows.order_by("position"))
        for step in (step for step in steps if step.item != Step.WHOLE):
            items[step.position][step.state] += 1
        return [step for step in steps if step.item == Step.WHOLE], items
    counted = run.steps.exclude(item=Step.WHOLE).values_list("position", "state").annotate(Count("id"))
    for position, state, count in counted:
        items[position][state] = count
    return list(rows.filter(item=Step.WHOLE).order_by("position")), items


def _step_panel(run: Run, step: Step, attempt: int | None, past: Event | None) -> dict[str, Any]:
    if past and not rewind(run, past.pk, [step]):  # an item that did not exist yet
        [step] = rewind(run, past.pk, run.steps.filter(position=step.position, item=Step.WHOLE))
    attempts = list(step.attempts.filter(finished_at__lte=past.at) if past else step.attempts.all())
    number = min(attempt or step.attempt, step.attempt)
    ended = next((each for each in attempts if each.number == number), None)
    job = step.spec.item_job or step.spec.job
    log = read_log(step, number) if number or step.state not in OPEN else ""
    return {
        "step": step,
        "wait": None if past else explain([step]).get(step.pk),
        "child": run.children.filter(parent_ticket__in=run.tickets.filter(step=step).values("id")).first(),
        "attempts": attempts,
        "attempt": number,
        "inputs": ended.arguments if ended and ended.arguments is not None else job["with"],
        "output": ended.output if ended and number < step.attempt else step.output,
        "log": log[-LOG_TAIL:],
        "log_is_cut": len(log) > LOG_TAIL,
    }


def _items(run: Run, step: Step, counts: Counter[str], start: int, past: Event | None) -> dict[str, Any]:
    """One page of a `for_each`, failures first."""
    rows = run.steps.filter(position=step.position).exclude(item=Step.WHOLE).defer("output", "item_value")
    ordered = rows.order_by(Case(When(state__in=FAILURES, then=0), default=1), "item")[start : start + ITEMS_SHOWN]
    return {
        "items": rewind(run, past.pk, ordered) if past else ordered,
        "item_counts": [(state, counts[state]) for state in State if counts[state]],
        "next_items": start + ITEMS_SHOWN if start + ITEMS_SHOWN < counts.total() else None,
    }
