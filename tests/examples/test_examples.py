"""The examples as acceptance tests, loaded as `up --demo` loads them."""

import itertools
import sqlite3
import time
from contextlib import closing
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

from config.demo import EXAMPLES
from engine.models import Channel, Run, Workflow
from schedules.models import ScheduledTask
from tests.harness import wait_for
from tests.harness.inboxes import Webhook
from tests.harness.runs import LiveRun, start

SCHEDULES = ScheduledTask.objects.filter(name__startswith="demo-")


@pytest.fixture
def demo(live):
    if not SCHEDULES.exists():
        assert live.command("prepare", "--demo").stderr == ""
        assert SCHEDULES.update(enabled=False) == 4
        assert run_now(live, "demo-staff").wait().step("main")["output"] == {"rows": 120}
    return live


@pytest.fixture
def chain(demo):
    with closing(sqlite3.connect(files(demo) / "chain.db", timeout=60, isolation_level=None)) as connection:
        yield connection


def files(stack):
    return Path(stack.env["TICKWORK_HOME"], "demo")


def url_of(name):
    return f"/api/schedules/{ScheduledTask.objects.get(name=name).pk}"


def run_now(stack, name, force=False):
    return LiveRun(stack, stack.api.post(f"{url_of(name)}/run?force={force}").raise_for_status().json()["run_id"])


def test_orders_are_neither_missed_nor_doubled_across_failures_skips_and_forced_runs(demo, chain):
    def wait_for_next(state):
        seen = runs.order_by("id").values_list("id", flat=True).last() or 0
        wait_for(lambda: runs.filter(id__gt=seen, state=state).exists())

    def wait_for_skip():
        wait_for(lambda: ScheduledTask.objects.get(name="demo-orders").last_decision == "skipped_concurrent")

    url, runs, began = url_of("demo-orders"), Run.objects.filter(name="demo-orders"), int(time.time())
    # Twenty orders a second, so that some fall exactly on a window's edge.
    chain.execute(
        """WITH n (id) AS (VALUES (1) UNION ALL SELECT id + 1 FROM n WHERE id < 4000)
           INSERT INTO pos_orders SELECT id, 1, ? + id / 20.0, 100 FROM n""",
        [began],
    )
    every_second = {"schedule_type": "cron", "cron_expression": "* * * * * *"}
    demo.api.patch(url, json={"schedule_config": every_second, "enabled": True, "on_failure": []}).raise_for_status()
    wait_for_next("SUCCESS")

    chain.execute("CREATE TRIGGER broken BEFORE INSERT ON ods_orders BEGIN SELECT RAISE(ABORT, 'disk full'); END")
    wait_for_next("FAILED")
    chain.execute("DROP TRIGGER broken")
    wait_for_next("SUCCESS")

    chain.execute("BEGIN IMMEDIATE")  # holds the next run up
    wait_for_next("RUNNING")
    wait_for_skip()
    forced = run_now(demo, "demo-orders", force=True)
    chain.execute("COMMIT")
    wait_for_next("SUCCESS")
    demo.api.patch(url, json={"enabled": False}).raise_for_status()
    wait_for(lambda: not runs.active().exists())

    assert forced.state == "SUCCESS"
    windows = list(runs.filter(state="SUCCESS").order_by("scheduled_at"))
    due = chain.execute(
        "SELECT * FROM pos_orders WHERE sold_at < ? ORDER BY id", [windows[-1].scheduled_at.timestamp()]
    )
    expected = due.fetchall()
    assert chain.execute("SELECT * FROM ods_orders ORDER BY id").fetchall() == expected
    # The table's key would hide a row copied twice, so the windows are checked too.
    for earlier, later in itertools.pairwise(windows):
        assert later.window_start == earlier.scheduled_at or (
            later.pk == forced.id and later.window_start < earlier.scheduled_at
        )


def test_staff_come_daily_and_settings_every_tenth_day(demo):
    assert run_now(demo, "demo-tenant-settings").wait().step("main")["output"] == {"rows": 40}
    for name, period in [("demo-staff", 1), ("demo-tenant-settings", 10)]:
        assert demo.api.post(f"{url_of(name)}/run").json()["code"] == "skipped_interval"
        fields = demo.api.get(url_of(name)).json()
        body = {key: fields[key] for key in ("schedule_config", "min_run_interval_value", "min_run_interval_unit")}
        fires = demo.api.post("/api/schedules/preview", json=body | {"count": 21}).json()["fires"]
        assert [day for day, fire in enumerate(fires) if fire["decision"] == "started"] == [*range(0, 21, period)]


def test_the_nightly_gate_stops_bad_data_and_alerts(demo, chain):
    yesterday = (datetime.now(UTC) - timedelta(days=1)).date().isoformat()
    spoil = "UPDATE pos_orders SET cents = -cents WHERE store = 7"
    chain.execute(spoil)
    run = run_now(demo, "demo-nightly").wait()
    chain.execute(spoil)
    assert [run.states()[name] for name in ("dwd[39]", "quality", "dws")] == ["SUCCESS", "FAILED", "SKIPPED"]
    sales = "SELECT count(*), sum(orders) FROM dws_sales WHERE day = ?"
    assert chain.execute(sales, [yesterday]).fetchone() == (0, None)

    with Webhook() as hook:
        channel = Channel.objects.get(name="demo-ops")
        demo.api.patch(f"/api/channels/{channel.pk}", json={"url": hook.address}).raise_for_status()
        assert run_now(demo, "demo-nightly").wait().state == "SUCCESS"
        wait_for(lambda: "demo-nightly has recovered" in hook.titles)
    failure = hook.taken[hook.titles.index("demo-nightly failed")]["message"]
    assert f"quality: 1% or more of the 1440 orders of {yesterday} are invalid" in failure
    assert chain.execute(sales, [yesterday]).fetchone() == (40, 1440)


def test_last_month_is_run_again_after_a_fix(demo, chain):
    def backfill(first, last):
        # A night's run deals with the day before.
        nights = ["--from", first + timedelta(days=1), "--to", last + timedelta(days=1)]
        assert demo.command("backfill", "demo-nightly", *nights).returncode == 0
        wait_for(lambda: not ScheduledTask.objects.get(name="demo-nightly").backfills.filter(state="running"), 60)

    live = ScheduledTask.objects.filter(name="demo-nightly").values("last_run_at", "last_success_at", "window_end")
    before, first = live.get(), (datetime.now(UTC).date().replace(day=1) - timedelta(days=1)).replace(day=1)
    backfill(first, first)
    fixed = (EXAMPLES / "workflows/nightly.yaml").read_text().replace("tax_rate: 0.13", "tax_rate: 0.06")
    demo.api.post("/api/workflows", content=fixed, headers={"Content-Type": "application/yaml"}).raise_for_status()
    backfill(first, first + timedelta(days=1))

    days = [str(first), str(first + timedelta(days=1))]
    expected = chain.execute(
        """SELECT date(sold_at, 'unixepoch') AS day, store, count(*), sum(round(cents / 1.06)) FROM pos_orders
           WHERE day IN (?, ?) GROUP BY 1, 2""",
        days,
    ).fetchall()
    assert len(expected) == 80
    assert chain.execute("SELECT * FROM dws_sales WHERE day IN (?, ?) ORDER BY 1, 2", days).fetchall() == expected
    assert live.get() == before


def test_a_change_needs_approval_only_when_its_risk_is_high(demo):
    version = files(demo) / "version.txt"
    low = start(demo, "demo-change-risk", {"version": "low", "files": ["menu.css"]}).wait()
    assert (low.state, low.step("approve")["state"], version.read_text()) == ("SUCCESS", "SKIPPED", "low")
    for decision, state, deployed in [("reject", "FAILED", "low"), ("approve", "SUCCESS", "high")]:
        high = start(demo, "demo-change-risk", {"version": "high"})
        wait_for(lambda run=high: run.waits_for("approve") == "approval")
        high.post(f"steps/approve/{decision}").raise_for_status()
        assert (high.wait().state, version.read_text()) == (state, deployed)


def test_loading_again_keeps_edits(demo):
    versions = list(Workflow.objects.order_by("id").values_list("version"))
    assert demo.command("prepare", "--demo").stderr == ""
    assert list(SCHEDULES.values_list("enabled", flat=True)) == [False] * 4
    assert list(Workflow.objects.order_by("id").values_list("version")) == versions
