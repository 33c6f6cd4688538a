from datetime import timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from schedules.choices import Overlap, Status
from schedules.rules import Request, after_decision, decide
from tests.schedules.moments import at, every, state

NOW = at("2026-06-01 12:00")
minutes = st.integers(0, 200).map(lambda count: timedelta(minutes=count))
fields = st.fixed_dictionaries(
    {
        "min_interval": minutes,
        "failure_counts_toward_interval": st.booleans(),
        "last_run_at": st.none() | minutes.map(lambda ago: NOW - ago),
        "last_status": st.sampled_from([None, *Status]),
    }
)


@given(fields, st.booleans())
def test_the_rules_apply_in_order(fields, manual):
    too_soon = fields["last_run_at"] is not None and NOW - fields["last_run_at"] < fields["min_interval"]
    waived = fields["last_status"] in ("failed", "canceled") and not fields["failure_counts_toward_interval"]
    if fields["last_status"] == "running":
        expected = "skipped_concurrent"
    else:
        expected = "skipped_interval" if too_soon and not waived else "started"
    assert decide(state(every(1), **fields), Request(NOW, manual), NOW).verdict == expected


@given(fields, st.sampled_from(Overlap), st.booleans())
def test_force_always_runs_and_names_a_rule_only_if_it_bypassed_one(fields, overlap, paused):
    schedule = state(every(1), overlap=overlap, paused=paused, **fields)
    forced = decide(schedule, Request(NOW, manual=True, force=True), NOW)
    assert forced.verdict == "forced"
    assert (forced.bypassed is None) == decide(schedule, Request(NOW, manual=True), NOW).starts


@given(fields)
def test_a_skip_changes_nothing_and_the_eligible_time_is_exact(fields):
    schedule = state(every(1), **fields)
    decision = decide(schedule, Request(NOW), NOW)
    assert (after_decision(schedule, decision, NOW) == schedule) != decision.starts
    if eligible_at := decision.eligible_at:
        assert decide(schedule, Request(NOW), eligible_at).starts
        assert not decide(schedule, Request(NOW), eligible_at - timedelta(microseconds=1)).starts


@pytest.mark.parametrize(
    ("fields", "verdict"),
    [
        ({"overlap": "queue"}, "queued"),
        ({"overlap": "queue", "waiting": Request(NOW)}, "skipped_concurrent"),
        ({"overlap": "replace", "waiting": Request(NOW)}, "replacing"),
        ({"overlap": "replace", "min_interval": timedelta(hours=1), "last_run_at": NOW}, "skipped_interval"),
        ({"overlap": "replace", "backfilling": True}, "queued"),
        ({"overlap": "skip", "backfilling": True}, "queued"),
        ({"overlap": "replace", "paused": True}, "skipped_paused"),
    ],
)
def test_overlap_policies(fields, verdict):
    assert decide(state(every(1), last_status="running", **fields), Request(NOW), NOW).verdict == verdict


@pytest.mark.parametrize(
    ("interval", "late", "manual", "from_slot"),
    [
        (1440, 59, False, True),
        (1440, 61, False, False),
        (60, 7, False, False),
        (0, 1, False, True),
        (60, 1, True, False),
    ],
)
def test_only_a_prompt_scheduled_run_counts_from_its_slot(interval, late, manual, from_slot):
    schedule, now = state(every(1), min_interval=timedelta(minutes=interval)), NOW + timedelta(minutes=late)
    after = after_decision(schedule, decide(schedule, Request(NOW, manual), now), now)
    assert after.last_run_at == (NOW if from_slot else now)
