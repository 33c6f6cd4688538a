import gc
import os
import signal
import tempfile
from contextlib import ExitStack
from pathlib import Path

import hypothesis
import pytest

from config.home import Home
from config.stack.process import kill_marked
from tests.harness import Servers, Stack
from tests.harness.processes import MARK, SESSION_MARK
from tests.harness.servers import point_orm_at

hypothesis.settings.register_profile("tickwork", derandomize=True, deadline=None, database=None)
hypothesis.settings.load_profile("tickwork")

WATCHED = pytest.StashKey[list]()


def pytest_sessionstart():
    os.environ[MARK] = SESSION_MARK
    # `timeout` and CI end a run with SIGTERM, and the servers must still be stopped.
    signal.signal(signal.SIGTERM, signal.default_int_handler)


def pytest_unconfigure():
    kill_marked(MARK, SESSION_MARK)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """A file stays on one xdist worker, and so do the files that share something slow to start."""
    for item in items:
        shared = next((name for name in ("cluster", "browser") if name in item.fixturenames), None)
        item.add_marker(pytest.mark.xdist_group(shared or item.path.stem + "." + item.path.parent.name))


def pytest_collection_finish():
    gc.freeze()  # searching all that is imported would take a tenth of the time


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    report = yield
    if report.failed:
        for processes in item.stash.get(WATCHED, []):
            report.sections += [(f"log of {each.name} ({each.pid})", each.log[-6000:]) for each in processes]
    return report


@pytest.fixture
def show_logs(request):
    """Takes a list of processes, which may grow, and shows their logs if the test fails."""
    return request.node.stash.setdefault(WATCHED, []).append


def new_folder():
    return Path(tempfile.mkdtemp(dir=Home.locate().path))


@pytest.fixture(scope="session")
def servers(django_db_blocker):
    with Servers(Home.locate()).running(django_db_blocker.unblock) as servers:
        yield servers


@pytest.fixture(scope="session")
def django_db_setup(servers):
    """The servers come with a migrated database, so pytest-django need not make one."""


@pytest.fixture
def admin_user(db, django_user_model):
    """With no password, since hashing one takes a third of a second."""
    return django_user_model.objects.create_superuser("admin")


@pytest.fixture
def api(admin_user):
    from rest_framework.test import APIClient

    client = APIClient()
    client.force_authenticate(admin_user)
    return client


@pytest.fixture
def _free_orm(request, django_db_blocker):
    if {"db", "transactional_db"} & set(request.fixturenames) or request.node.get_closest_marker("django_db"):
        pytest.fail("A stack has its own database: drop `db`, `api` and the django_db mark from this test.")
    with django_db_blocker.unblock():
        yield
        point_orm_at(Home.locate().database_url)


@pytest.fixture
def make_stack(request, _free_orm, show_logs):
    """Makes stacks with nothing started. The ORM points at the latest; `stack.use()` picks another."""
    with ExitStack() as cleanup:

        def make(env=None, own_servers=False):
            if own_servers:
                servers = cleanup.enter_context(Servers(Home(new_folder())).running())
            else:
                servers = request.getfixturevalue("servers")
            stack = Stack(servers, new_folder(), env)
            if not own_servers:
                cleanup.callback(servers.release, stack.database_url)
            cleanup.callback(stack.close)
            show_logs(stack.processes)
            return stack

        yield make


@pytest.fixture(scope="session")
def _shared_stack(servers, django_db_blocker):
    with django_db_blocker.unblock():
        stack = Stack(servers, new_folder())
        point_orm_at(servers.home.database_url)
    yield stack
    stack.close()


@pytest.fixture
def live(_shared_stack, _free_orm, show_logs):
    """The running stack that tests share: web, beat with the engine, and a worker with four slots."""
    show_logs(_shared_stack.processes)
    _shared_stack.use()
    if not _shared_stack.processes:
        _shared_stack.start_all()
    return _shared_stack
