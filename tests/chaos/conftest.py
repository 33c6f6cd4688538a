"""The folder shares one pair of servers. Each test finds its cluster healed, whatever the one before did to it."""

from contextlib import contextmanager

import pytest

from config.home import Home
from tests.chaos.cluster import Cluster
from tests.chaos.ledger import Ledger
from tests.conftest import new_folder
from tests.harness import Servers
from tests.harness.servers import point_orm_at


@pytest.fixture(scope="package")
def breakable_servers(django_db_blocker):
    with Servers(Home(new_folder())).running(django_db_blocker.unblock) as servers:
        yield servers
    point_orm_at(Home.locate().database_url)


@pytest.fixture(scope="package")
def open_cluster(breakable_servers, django_db_blocker):
    @contextmanager
    def opened(**options):
        with django_db_blocker.unblock():
            cluster = Cluster(breakable_servers, new_folder(), **options)
        try:
            yield cluster
        finally:
            cluster.close()

    return opened


@pytest.fixture(scope="package")
def _cluster(open_cluster):
    with open_cluster(env={"TICKWORK_SHUTDOWN_SECONDS": "3"}) as cluster:
        yield cluster


@pytest.fixture
def cluster(_cluster, _free_orm, show_logs):
    show_logs(_cluster.processes)
    yield _cluster.heal() if _cluster.parts else _cluster.start_all()
    _cluster.restore_servers()


@pytest.fixture
def ledger(tmp_path):
    return Ledger(tmp_path / "ledger.jsonl")
