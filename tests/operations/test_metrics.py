import re
from datetime import timedelta
from pathlib import Path

import pytest
import yaml
from django.contrib.auth.models import Group, User
from prometheus_client.parser import text_string_to_metric_families
from rest_framework.test import APIClient

from engine.models import Report, Site, Tally, Ticket
from engine.sql import now
from engine.state import tallies
from engine.state.resuming import resume_run
from tests.harness.runs import step
from tests.operations.history import age, begin, finish, let_the_feed_settle, prune_all, report
from tests.schedules.rows import HOUR, fire, make, update

RULES = Path(__file__).parents[2] / "docs" / "deploy" / "prometheus-rules.yaml"


def get(user, **query):
    client = APIClient()
    client.force_authenticate(user)
    return client.get("/metrics", query, HTTP_ACCEPT="application/openmetrics-text")


def scrape(user, **query):
    """By the name without its prefix, followed by the labels' values."""
    let_the_feed_settle()
    families = text_string_to_metric_families(get(user, **query).content.decode())
    return {
        (sample.name.removeprefix("tickwork_"), *sample.labels.values()): sample.value
        for family in families
        for sample in family.samples
    }


def totals(figures):
    return {key: value for key, value in figures.items() if key[0].endswith(("_total", "_bucket", "_count", "_sum"))}


def test_each_outcome_counts_once_and_outlasts_retention(stack, monkeypatch):
    monkeypatch.setattr(tallies, "BATCH", 3)
    monkeypatch.setattr("schedules.metrics.COUNTING_SECONDS", 30)
    run = begin(step("a", retry=1), step("b", needs=["a"], queue="gpu"))
    Ticket.objects.update(ready_at=now() - timedelta(seconds=120), started_at=now() - timedelta(seconds=100))
    finish(run, "TIMEOUT")
    assert scrape(stack.user)["steps_total", "TIMEOUT"] == 1
    finish(finish(run), "FAILED")
    finish(resume_run(run, ""))
    age()
    assert prune_all() == {"runs": 2}  # before anything had scraped the rest
    figures = scrape(stack.user)
    assert [figures["steps_total", state] for state in ("SUCCESS", "FAILED", "TIMEOUT", "RETRYING")] == [2, 1, 1, 1]
    assert [figures["runs_total", state] for state in ("SUCCESS", "FAILED", "CANCELED")] == [1, 1, 0]
    assert [figures["step_duration_seconds_bucket", le, "noop"] for le in ("60.0", "300.0", "+Inf")] == [3, 4, 4]
    assert figures["queue_wait_seconds_sum", "default"] == pytest.approx(20, abs=10)
    assert figures["queue_wait_seconds_count", "gpu"] == 2
    assert totals(scrape(stack.user)) == totals(figures)
    assert Tally.objects.count() == Tally.objects.values("name", "label", "bucket").distinct().count()


def test_decisions_are_counted_though_skips_share_a_row_and_the_schedule_goes(stack):
    schedule = make()
    for _ in range(3):
        fire(schedule)
    schedule.delete()
    figures = scrape(stack.user)
    assert [figures["schedule_decisions_total", each] for each in ("started", "skipped_concurrent")] == [1, 2]


def test_gauges_show_what_waits_and_for_how_long(stack):
    name = '日报 "a\\b"\n100%'
    update(make(name=name), next_run_at=now() - HOUR, last_success_at=now() - 2 * HOUR)
    report(begin())
    begin(step("a", queue="gpu"), step("b", queue="gpu"))
    Report.objects.update(at=now() - 3 * HOUR)
    Ticket.objects.update(ready_at=now() - 4 * HOUR)
    figures = scrape(stack.user)
    ages = [
        ("schedule_lag_seconds",),
        ("schedule_last_success_age_seconds", name, "1"),
        ("report_lag_seconds",),
        ("queue_oldest_wait_seconds", "gpu"),
    ]
    assert [round(figures[key] / 3600) for key in ages] == [1, 2, 3, 4]
    assert (figures["queue_depth", "gpu"], figures["queue_slots", "gpu"], figures["up", "worker"]) == (2, 0, 0)
    assert ages[1] not in scrape(stack.user, each_schedule="false")
    rules = [rule["expr"] for group in yaml.safe_load(RULES.read_text())["groups"] for rule in group["rules"]]
    assert set(re.findall(r"tickwork_(\w+)", " ".join(rules))) <= {key[0] for key in figures}


def test_disabling_a_broken_schedule_clears_its_gauge(stack):
    schedule = make()
    update(schedule, problem="It names no task.")
    assert scrape(stack.user)["schedules_broken",] == 1
    update(schedule, enabled=False, problem="It names no task.")
    assert scrape(stack.user)["schedules_broken",] == 0


def test_a_reader_needs_a_role_and_sees_only_the_schedules_of_their_sites(stack):
    reader = User.objects.create(username="prometheus")
    assert (get(None).status_code, get(reader).status_code) == (401, 403)
    reader.groups.add(Group.objects.get(name="viewer"))
    reader = User.objects.get(pk=reader.pk)
    update(make(name="ours"), last_success_at=now())
    update(make(name="theirs", site=Site.objects.create(name="other")), last_success_at=now())
    assert [key[1] for key in scrape(reader) if key[0] == "schedule_last_success_age_seconds"] == ["ours"]
    reader.sites.clear()
    assert get(reader).status_code == 200
    assert get(reader, each_schedule="perhaps").status_code == 400
