"""Task modules that do not import, or that differ between workers."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from django.utils.translation import gettext as _
from kombu.exceptions import OperationalError
from redis import RedisError

from engine.execution.catalog import catalog
from engine.execution.catalog.inventory import ask_workers
from engine.models import Process
from schedules.doctor.finding import Finding, some


def task_modules() -> Iterator[Finding]:
    workers = Process.objects.alive().filter(role=Process.Role.WORKER, slots__gt=0)
    names = [each.name for each in workers]
    labels = {
        (each.name, each.pid): each.name if names.count(each.name) == 1 else f"{each.name} (pid {each.pid})"
        for each in workers
    }
    queues = {labels[each.name, each.pid]: each.queues for each in workers}
    answers = {}
    with suppress(OperationalError, RedisError):  # a dead Redis is a finding of its own
        replies = ask_workers(names) if names else {}
        answers = {label: replies[key] for key, label in labels.items() if key in replies}
        if silent := sorted(queues.keys() - answers.keys()):
            yield Finding(
                "silent_worker",
                _("These workers reach the database but do not answer over Redis: %s.") % some(silent),
                _("Check that their hosts reach Redis, with the same REDIS_URL as here."),
            )
    errors = {name: answer["errors"] for name, answer in sorted(answers.items())}
    yield from _import_errors({_("this host"): catalog(fresh=True).errors} | errors)
    yield from _differences(answers, queues)


def _import_errors(errors_by_place: dict[str, dict[str, str]]) -> Iterator[Finding]:
    places = defaultdict(list)
    for place, errors in errors_by_place.items():
        for module, error in errors.items():
            places[module, error].append(place)
    for (module, error), where in places.items():
        yield Finding(
            "import_error",
            _("The task module %(module)s does not import on %(where)s: %(error)s")
            % {"module": module, "where": some(where), "error": error},
            _("Correct it, or install what it lacks. Until then its last good code runs, if there is any."),
        )


def _differences(answers: dict[str, dict[str, Any]], queues: dict[str, list[str]]) -> Iterator[Finding]:
    """A worker may lack a module, unless it shares a queue with one that has it."""
    for module in sorted({module for answer in answers.values() for module in answer["digests"]}):
        digests = {name: answer["digests"].get(module) for name, answer in sorted(answers.items())}
        served = {queue for name, digest in digests.items() if digest for queue in queues[name]}
        holders = defaultdict(list)
        for name, digest in digests.items():
            if digest or served.intersection(queues[name]):
                holders[digest or _("missing")].append(name)
        if len(holders) > 1:
            versions = "; ".join(f"{some(names)}: {digest}" for digest, names in holders.items())
            yield Finding(
                "modules_differ",
                _("The task module %(module)s differs between workers (%(versions)s).")
                % {"module": module, "versions": versions},
                _("Copy the same tasks folder to each of them. They need no restart."),
            )
