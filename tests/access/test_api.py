"""What holds for the API as a whole."""

from concurrent.futures import ThreadPoolExecutor

import httpx
from django.contrib.auth.models import User

from engine.models import Pool, Run
from tests.access.world import browser, call, workflow
from tests.schedules.rows import make

POOLED = {"task": "noop", "pool": "dwh"}


def test_a_pool_in_use_is_neither_deleted_nor_renamed(api, admin_user):
    def refusal():
        assert call(api, "PATCH", "pools/dwh", {"name": "other"}).status_code == 409
        answer = call(api, "DELETE", "pools/dwh")
        assert answer.status_code == 409
        return answer.json()["detail"]

    call(api, "POST", "pools", {"name": "dwh", "slots": 1})
    call(api, "POST", "workflows", workflow("w", POOLED))
    assert "a workflow" in refusal()
    page = browser(admin_user).post(f"/admin/engine/pool/{Pool.objects.get().pk}/delete/", {"post": "yes"}, follow=True)
    assert "still used by a workflow" in page.text
    call(api, "POST", "workflows/w/runs")
    call(api, "POST", "workflows", workflow("w"))
    assert "a run" in refusal()
    Run.objects.update(state="SUCCESS")
    schedule = make(task_config=POOLED)
    assert "a schedule" in refusal()
    assert call(api, "PATCH", "pools/dwh", {"name": "dwh", "slots": 2}).status_code == 200
    schedule.delete()
    assert call(api, "DELETE", "pools/dwh").status_code == 204


def test_every_web_thread_outlives_a_database_restart(make_stack):
    stack = make_stack(own_servers=True)
    stack.start("web")

    def statuses():
        def get(_):
            return httpx.get(f"{stack.url}/api/runs", headers=stack.api.headers, trust_env=False, verify=False)

        with ThreadPoolExecutor(16) as threads:
            return {answer.status_code for answer in threads.map(get, range(48))}

    assert statuses() == {200}
    stack.postgres.restart()
    assert statuses() == {200}
    for server in (stack.postgres, stack.redis):
        server.freeze()
        server.crash()
        assert not server.answers()
    assert statuses() == {503}
    stack.postgres.restart()
    stack.redis.restart()
    assert statuses() == {200}
    assert User.objects.get() == stack.user
    assert stack.api.get("/admin/login/").status_code == 200
