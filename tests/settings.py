"""The product's settings, cut off from the developer's own deployment."""

import atexit
import os
import shutil
import tempfile
from pathlib import Path

for _name in list(os.environ):
    if _name in ("DATABASE_URL", "REDIS_URL", "ALLOWED_HOSTS") or _name.startswith(("TICKWORK_", "CELERY_", "PG")):
        del os.environ[_name]
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # or each of hundreds of processes would compile the project anew

_home = tempfile.mkdtemp(prefix="tickwork-test-", dir="/tmp")  # TMPDIR can be too long for a socket
atexit.register(shutil.rmtree, _home, ignore_errors=True)
os.environ.setdefault("TEST_SHARED_FOLDER", f"{_home}/shared")  # xdist's workers inherit the controller's
os.environ.update(
    TICKWORK_HOME=_home,
    TICKWORK_TASKS=str(Path(__file__).parent / "tasks"),
    TIME_ZONE="UTC",
    SECRET_KEY="a key for tests only, long enough for every check made of it",
)

from config.settings import *  # noqa: E402, F403

WHITENOISE_AUTOREFRESH = True  # or each test client would first list every static file
