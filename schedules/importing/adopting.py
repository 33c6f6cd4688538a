"""Gives jobs their schedules: new ones, or those that an earlier import made."""

from collections import Counter, defaultdict, deque
from collections.abc import Callable, Sequence
from copy import copy
from typing import Any

from django.core.exceptions import ValidationError
from django.db import transaction
from django.utils.translation import gettext as _

from engine.definition.problems import printable
from engine.models import Site
from engine.sql import Statement
from engine.workflows import known
from schedules import batch
from schedules.access import check_author
from schedules.changes import changed_fields
from schedules.description import describe
from schedules.importing.jobs import Job
from schedules.models import Imported, ScheduledTask
from schedules.validation import keyed_messages, validate

LONGEST_NAME = 190  # leaves room for a number

_ONE_AT_A_TIME = Statement("SELECT pg_advisory_xact_lock(hashtextextended('import', 0))")


@transaction.atomic
def adopt(
    jobs: Sequence[Job], source: str, site: Site, enable: bool, user: Any = None, takes_over: bool = False
) -> list[ScheduledTask]:
    """Sets each job's outcome. Returns the schedules of earlier imports from `source` that none of the jobs matches.

    With `takes_over`, the caller switches the jobs off, so an active one is enabled even if it once was before.
    """
    _ONE_AT_A_TIME()
    _check(jobs, site, user)
    valid = [job for job in jobs if job.schedule]
    earlier = list(Imported.objects.filter(schedule__site=site).select_related("schedule").order_by("pk"))
    matches: dict[int, Imported] = {}
    _match(valid, earlier, matches, Job.digest, lambda record: record.digest)
    _match(valid, earlier, matches, lambda job: (source, job.identity), lambda record: (record.source, record.identity))
    names = _Names(site)
    pairs, records = [], []
    for index, job in enumerate(valid):
        assert job.schedule
        if record := matches.get(index):
            old, new = record.schedule, _revised(record, job)
            old.site = new.site = site
            record.awaits_enable |= takes_over and job.active
        else:
            old, new, record = None, job.schedule, Imported(awaits_enable=job.active)
            new.name, new.last_run_at = names.take(new.name), job.last_run_at
        if enable and record.awaits_enable:
            new.enabled, record.awaits_enable = True, False
        record.source, record.identity, record.digest = source, job.identity, job.digest()
        job.schedule = new
        job.outcome = "created" if not old else "updated" if changed_fields(old, new, _REVISED) else "unchanged"
        pairs.append((old, new))
        records.append(record)
    batch.save_all(pairs, via="import", user=user)
    for record, (old, new) in zip(records, pairs, strict=True):
        record.schedule = new
        if old and old.last_run_at != new.last_run_at:
            ScheduledTask.objects.filter(pk=old.pk, last_run_at=old.last_run_at).update(last_run_at=new.last_run_at)
    Imported.objects.filter(pk__in=[record.pk for record in matches.values()]).delete()
    Imported.objects.bulk_create(records)
    present = {job.identity for job in jobs if job.refusal}
    return [record.schedule for record in earlier if record.source == source and record.identity not in present]


_REVISED = ("task_config", "schedule_config", "enabled")


def _check(jobs: Sequence[Job], site: Site, user: Any) -> None:
    names = known(site.pk)
    for job in (job for job in jobs if not job.refusal):
        schedule = ScheduledTask(site=site, name=printable(job.name)[:LONGEST_NAME], enabled=False, **job.fields)
        try:
            validate(schedule, names, exclude=("site", "name"))
        except ValidationError as error:
            job.refusal = " ".join(text for errors in error.error_dict.values() for text in keyed_messages(errors))
            job.malformed = "schedule_config" in error.error_dict
        else:
            if user:
                check_author(schedule, user)
            job.schedule = schedule


def _match(
    jobs: Sequence[Job],
    unmatched: list[Imported],
    matches: dict[int, Imported],
    of_job: Callable[[Job], Any],
    of_record: Callable[[Imported], Any],
) -> None:
    """One record a job, since cron runs a line twice if it is there twice."""
    waiting: dict[Any, deque[Imported]] = defaultdict(deque)
    for record in unmatched:
        waiting[of_record(record)].append(record)
    for index, job in enumerate(jobs):
        if index not in matches and (queue := waiting.get(of_job(job))):
            matches[index] = queue.popleft()
    unmatched[:] = [record for queue in waiting.values() for record in queue]


def _revised(record: Imported, job: Job) -> ScheduledTask:
    """Edits made in Tickwork stay, unless the job has itself changed."""
    old, fresh = record.schedule, job.schedule
    assert fresh
    new = copy(old)
    if record.digest != job.digest():
        new.task_config, new.schedule_config = fresh.task_config, fresh.schedule_config
        job.notes.append(_("It has changed since the last import, and replaces what was: %s") % describe(old))
    if not old.enabled and job.last_run_at and (not old.last_run_at or job.last_run_at > old.last_run_at):
        # The job has gone on running where it was.
        new.last_run_at = job.last_run_at
        if "interval_value" in new.schedule_config and "start_at" in fresh.schedule_config:
            new.schedule_config = new.schedule_config | {"start_at": fresh.schedule_config["start_at"]}
    return new


class _Names:
    def __init__(self, site: Site) -> None:
        self._taken = set(ScheduledTask.objects.filter(site=site).values_list("name", flat=True))
        self._repeats: Counter[str] = Counter()

    def take(self, wish: str) -> str:
        name = wish = wish.strip() or "job"
        while name in self._taken:
            self._repeats[wish] += 1
            name = f"{wish} ({self._repeats[wish] + 1})"
        self._taken.add(name)
        return name
