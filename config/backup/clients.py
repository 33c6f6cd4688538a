"""Runs PostgreSQL's own programs on the database, and the private server for them if `up` is not running."""

import os
import signal
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from django.db import connection
from psycopg.conninfo import make_conninfo
from psycopg.pq import Conninfo

from config.home import Home
from config.stack import StackError
from config.stack.local import sole_use_of
from config.stack.process import tickwork_command
from config.stack.servers import Postgres


@contextmanager
def client(program: Path, *arguments: str, **streams: Any) -> Iterator[subprocess.Popen[bytes]]:
    """Raises StackError, in the program's words, if it fails."""
    of_libpq = {option.keyword.decode() for option in Conninfo.get_defaults()}
    params = {name: value for name, value in connection.get_connection_params().items() if name in of_libpq}
    # Not on the command line, where every user could read it.
    password = {"PGPASSWORD": params.pop("password")} if "password" in params else {}
    command = [str(program), "--no-password", "--dbname", make_conninfo(**params), *arguments]
    with tempfile.TemporaryFile("w+", errors="replace") as errors:
        with (
            suppress(BrokenPipeError),  # it has stopped reading, and says why
            subprocess.Popen(command, env=os.environ | password, stderr=errors, **streams) as process,
        ):
            yield process
        if process.wait():
            errors.seek(0)
            raise StackError(f"{program.name} failed: {' '.join(errors.read(1000).split())}")


def run_with_private_database(home: Home, *arguments: str) -> None:
    """Start the home's PostgreSQL alone, so that no job runs, for as long as a `tickwork` command takes."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # or the server would be left running
    with sole_use_of(home):
        postgres = Postgres(home)
        try:
            postgres.start()
            postgres.wait_ready()
            postgres.ensure_database()
            environment = os.environ | {"DATABASE_URL": home.database_url}
            status = subprocess.run(tickwork_command(*arguments), env=environment).returncode
        finally:
            postgres.stop()
    if status:
        raise SystemExit(status)  # it has said why
