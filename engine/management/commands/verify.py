from argparse import ArgumentParser
from typing import Any

from django.core.management import BaseCommand, CommandError

from engine.models import Run
from engine.state.verification import verify_run


class Command(BaseCommand):
    help = "Check the stored state of runs against their events."
    requires_system_checks = []

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("runs", nargs="*", type=int, metavar="RUN", help="run ids; by default, every run")
        parser.add_argument("--repair", action="store_true", help="set the state to what the events say")

    def handle(self, runs: list[int], repair: bool, **options: Any) -> None:
        chosen = Run.objects.filter(pk__in=runs) if runs else Run.objects.all()
        run_ids = list(chosen.order_by("id").values_list("id", flat=True))
        if missing := set(runs).difference(run_ids):
            raise CommandError(f"There is no run {min(missing)}.")
        found = left = 0
        for finding in (finding for run_id in run_ids for finding in verify_run(run_id, repair)):
            repaired = repair and finding.repairable
            self.stdout.write(f"{finding}{' (repaired)' if repaired else ''}")
            found, left = found + 1, left + (not repaired)
        self.stdout.write(f"Runs checked: {len(run_ids)}. Problems found: {found}. Problems left: {left}.")
        if left:
            raise SystemExit(1)
