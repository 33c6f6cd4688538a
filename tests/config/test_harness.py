import signal

import kombu
from django.contrib.auth.models import User

from tests.harness import wait_for


def test_stacks_have_separate_databases_and_queues(make_stack):
    first, second = make_stack(), make_stack()
    User.objects.create(username="second only")
    with kombu.Connection(second.redis_url) as broker:
        broker.SimpleQueue("letters").put("hello")
        assert broker.default_channel.client.llen("letters") == 1
    first.use()
    assert not User.objects.filter(username="second only").exists()
    with kombu.Connection(first.redis_url) as broker:
        assert broker.default_channel.client.llen("letters") == 0


def test_rolled_back_database_holds_nothing_of_the_stacks(db):
    assert not User.objects.exists()


def test_killing_a_process_finds_its_orphans(make_stack):
    stack = make_stack()
    code = "import subprocess as s, time; s.Popen(['sleep', '60'], start_new_session=True); time.sleep(60)"
    parent = stack.start("shell", "-c", code)
    orphan = wait_for(lambda: [each for each in parent.tree() if each.name() == "sleep"])
    parent.signal(signal.SIGKILL)
    wait_for(lambda: parent.tree() == orphan)
    parent.kill()
    assert parent.tree() == []
