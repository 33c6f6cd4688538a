import secrets
from argparse import ArgumentParser
from typing import Any

import kombu
from django.conf import settings
from django.contrib.auth.models import User
from django.core.management import BaseCommand, CommandError, call_command
from django.db import connection
from django.db.models import Q


class Command(BaseCommand):
    help = "Check the servers, migrate, and create the first user. `up` does this for you."
    requires_system_checks = []

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--demo", action="store_true", help="load the example tasks, workflows and schedules")

    def handle(self, *args: str, demo: bool, **options: Any) -> None:
        connection.ensure_connection()
        self.check_redis()
        with connection.cursor() as cursor:
            # Machines that share a database may start together. The lock ends with this process.
            cursor.execute("SELECT pg_advisory_lock(hashtext('tickwork prepare'))")
        call_command("migrate", verbosity=0, interactive=False)
        self.create_admin()
        if demo:
            from config.demo import load_demo  # slow to import

            load_demo()

    def check_redis(self) -> None:
        try:
            with kombu.Connection(settings.REDIS_URL, transport_options={"socket_timeout": 5}) as broker:
                broker.ensure_connection(max_retries=0)  # `connect` would wait 2 s and try again
        except Exception as error:  # a malformed address fails in as many ways as a dead server
            raise CommandError(f"Cannot reach Redis: {str(error).rstrip('.')}. Check REDIS_URL.") from error

    def create_admin(self) -> None:
        if not User.objects.filter(Q(is_superuser=True) | Q(username="admin")).exists():
            password = secrets.token_hex(10)
            User.objects.create_superuser("admin", password=password)
            self.stdout.write(f"Created the first user. This is shown once:\n  Username: admin\n  Password: {password}")
