from argparse import ArgumentParser
from collections.abc import Sequence
from typing import Any

from django.core.management.base import CommandError

from engine.models import Site
from schedules.importing import beat_rows
from schedules.importing.adopting import adopt
from schedules.importing.beat import DIFFERENCES, convert_periodic_tasks, jobs_of
from schedules.importing.command import ImportCommand, orphan_remarks
from schedules.importing.jobs import Job
from schedules.periodic import RETENTION_TASK


class Command(ImportCommand):
    help = "Make schedules of django-celery-beat's PeriodicTask rows."
    place = "row"

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--from-db", metavar="URL", help="another database, which is only read (default: this one)")
        super().add_arguments(parser)

    def bring_in(self, site: Site, options: dict[str, Any]) -> tuple[Sequence[Job], list[str]]:
        if options["from_db"] and (other := _read(options["from_db"])):
            rows, source, remarks = other
            jobs = jobs_of(rows)
            orphans = orphan_remarks(adopt(jobs, source, site, options["enable"]))
            remarks.append("Stop the other beat when you enable the schedules, or both will run them.")
        else:
            jobs, orphans = convert_periodic_tasks(enable=options["enable"], site=site), []
            remarks = ["A row that has a schedule is disabled, so its job runs only while that schedule is enabled."]
        jobs = [job for job in jobs if job.name != RETENTION_TASK]  # Beat added it, so it is no job of the user's.
        return jobs, orphans + ([*DIFFERENCES, *remarks] if any(job.schedule for job in jobs) else [])


def _read(url: str) -> tuple[list[beat_rows.Row], str, list[str]] | None:
    """The rows, the database's name and remarks on it; or None if it is this one."""
    try:
        with beat_rows.other_database(url) as database:
            if beat_rows.is_ours(database):
                return None
            zoneless = "This database keeps no time zones. Its times are read as UTC, which is right under USE_TZ."
            remarks = [] if database.vendor == "postgresql" else [zoneless]
            return beat_rows.read_rows(database), beat_rows.label(database), remarks
    except beat_rows.Unreadable as error:
        raise CommandError(f"Cannot read django-celery-beat's tables from --from-db: {error}") from None
