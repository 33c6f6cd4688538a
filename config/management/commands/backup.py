import os
from argparse import ArgumentParser
from datetime import datetime
from pathlib import Path
from typing import Any

from django.core.management import BaseCommand, CommandError

from config.backup import archive
from config.backup.clients import run_with_private_database
from config.home import Home


class Command(BaseCommand):
    help = "Write the database, and the keys of its secrets, to one file. The stack may be running."
    requires_system_checks = []

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", nargs="?", default=".", help="a new file, or a folder for a dated one")

    def handle(self, *args: str, **options: Any) -> None:
        home, file = Home.locate(), Path(options["file"])
        if os.path.isdir(file) or options["file"].endswith(os.sep):
            file /= f"tickwork-{datetime.now().astimezone():%Y%m%d-%H%M%S}.zip"
        if os.path.lexists(file):
            raise CommandError(f"{file} exists. Choose another name, or remove it.")
        if not os.environ.get("DATABASE_URL"):
            if not (home.path / "postgres").exists():
                raise CommandError(f"{home.path} holds no database. Set TICKWORK_HOME or DATABASE_URL.")
            return run_with_private_database(home, "backup", str(file.absolute()))
        try:
            archive.write(home, file)
        except OSError as error:
            raise CommandError(f"Cannot write {file}: {error.strerror}.") from None
        self.stdout.write(f"Wrote {file}. It holds the keys to your secrets, so keep it private.")
