"""Which schedules have had no success within their `expect_success_within`."""

from contextlib import suppress
from datetime import datetime
from typing import Any

from django.core.exceptions import ValidationError
from django.db.models import Count, F, Q, QuerySet
from django.db.models.functions import Coalesce, Now
from django.db.models.lookups import LessThan

from schedules.choices import Status
from schedules.models import ScheduledTask
from schedules.timing.config import build_trigger

_SUCCESS_DUE_SINCE = Now() - F("expect_success_within")
_FINISHED_WELL = Q(next_run_at=None, edited_at=None, problem="", last_status=Status.COMPLETED)
_LATE = Q(LessThan(Coalesce("last_success_at", "created_at"), _SUCCESS_DUE_SINCE), ~_FINISHED_WELL, enabled=True)
_MAY_START_LATER = Q(last_success_at=None, schedule_config__has_any_keys=["start_at", "run_at"])


def stale(schedules: QuerySet[ScheduledTask] | None = None) -> QuerySet[ScheduledTask]:
    """Counted from the last success, else from the start. One that is disabled, or finished well, is not stale."""
    late = (ScheduledTask.objects.all() if schedules is None else schedules).filter(_LATE)
    rows = late.filter(_MAY_START_LATER).values_list("pk", "schedule_config", "created_at", _SUCCESS_DUE_SINCE)
    return late.exclude(pk__in=[pk for pk, *facts in rows if _first_slot_is_later(*facts)])


def count_stale(schedules: QuerySet[ScheduledTask]) -> int:
    """`stale` reads the table twice, and mostly once is enough."""
    found = schedules.filter(_LATE).aggregate(late=Count("*"), unsure=Count("pk", filter=_MAY_START_LATER))
    return stale(schedules).count() if found["unsure"] else found["late"]


def _first_slot_is_later(config: Any, created_at: datetime, than: datetime) -> bool:
    with suppress(ValidationError):
        first = build_trigger(config, created_at).after(created_at)
        return first is not None and first > than
    return False
