from datetime import UTC, timedelta
from zoneinfo import ZoneInfo

import pytest
from cronsim import CronSim
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.schedules.moments import at, cron, daily, every, once, trigger

NEW_YORK = "America/New_York"


def slots(config, after, count):
    source, found = trigger(config), [at(after)]
    while len(found) <= count and (slot := source.after(found[-1])):
        found.append(slot)
    return found[1:]


@pytest.mark.parametrize(
    ("config", "after", "expected"),
    [
        (cron("30 2 * * *", NEW_YORK), "2026-03-07 12:00", ["2026-03-08 07:00", "2026-03-09 06:30"]),
        (cron("0 30 2 * * ?", NEW_YORK), "2026-03-07 12:00", ["2026-03-08 07:00", "2026-03-09 06:30"]),
        (daily("02:30:15", NEW_YORK), "2026-03-07 12:00", ["2026-03-08 07:00", "2026-03-09 06:30:15"]),
        (cron("4 16 * * *", NEW_YORK), "2025-03-08 21:04", ["2025-03-09 20:04"]),
        (cron("30 1 * * *", NEW_YORK), "2026-10-31 12:00", ["2026-11-01 05:30", "2026-11-02 06:30"]),
        (cron("0 30 1 * * *", NEW_YORK), "2026-10-31 12:00", ["2026-11-01 05:30", "2026-11-02 06:30"]),
        (cron("30 1 * * *", NEW_YORK), "2026-11-01 06:10", ["2026-11-02 06:30"]),
        (
            cron("0 * * * *", "America/Los_Angeles"),
            "2026-11-01 07:30",
            ["2026-11-01 08:00", "2026-11-01 09:00", "2026-11-01 10:00"],
        ),
        (cron("* * * * *", NEW_YORK), "2026-11-01 06:29:30", ["2026-11-01 06:30", "2026-11-01 06:31"]),
        (cron("0 0 13 * 5"), "2026-01-01", ["2026-01-02", "2026-01-09", "2026-01-13"]),
        (cron("0 2 * * 7"), "2026-01-01", ["2026-01-04 02:00"]),
        (cron("0 2 * * 0"), "2026-01-01", ["2026-01-04 02:00"]),
        (cron("0 2 * * sun"), "2026-01-01", ["2026-01-04 02:00"]),
        (cron("0 2 * * sat-sun"), "2026-01-01", ["2026-01-03 02:00", "2026-01-04 02:00", "2026-01-10 02:00"]),
        (cron("0 0 29 2 *"), "2026-01-01", ["2028-02-29"]),
        (cron("0 0 2 * * ?"), "2026-01-01", ["2026-01-01 02:00"]),
        (cron("0 0 2 ? * MON#2"), "2026-01-01", ["2026-01-12 02:00"]),
        (cron("0 0 2 ? * FRIL"), "2026-01-01", ["2026-01-30 02:00"]),
        (cron("@daily", "Asia/Shanghai"), "2026-01-01", ["2026-01-01 16:00"]),
        (
            {"schedule_type": "weekly", "weekly_days": [7, "Mon"], "weekly_time": "9:00"},
            "2026-01-01",
            ["2026-01-04 09:00", "2026-01-05 09:00", "2026-01-11 09:00"],
        ),
        (every(7, "minutes"), "2025-01-01", ["2025-01-01 00:07", "2025-01-01 00:14"]),
        (every(2, "hours", start_at="2026-01-01 00:30"), "2025-06-01", ["2026-01-01 00:30", "2026-01-01 02:30"]),
    ],
)
def test_next_slots(config, after, expected):
    assert slots(config, after, len(expected)) == [at(slot) for slot in expected]


@given(
    fields=st.tuples(
        st.sampled_from(["*", "*/25", "30", "5-7"]),
        st.sampled_from(["*", "*/5", "1", "2,23"]),
        st.sampled_from(["*", "*", "1,8", "L", "*/10"]),
        st.sampled_from(["*", "*", "3,11"]),
        st.sampled_from(["*", "*", "0", "1-5", "7#1"]),
    ),
    zone=st.sampled_from(["UTC", NEW_YORK, "Europe/London"]),
    after=st.sampled_from(["2026-03-08 05:59:59.5", "2026-11-01 04:40", "2026-10-24", "2026-12-31 23:59"]),
)
def test_slots_agree_with_cronsim(fields, zone, after):
    reference = CronSim(" ".join(fields), at(after).astimezone(ZoneInfo(zone)))
    expected = [next(reference).astimezone(UTC) for _ in range(12)]
    assert slots(cron(" ".join(fields), zone), after, 12) == expected


def test_a_trigger_runs_out():
    assert slots(once(at("2026-05-01")), "2026-01-01", 3) == [at("2026-05-01")]
    bounded = daily(start_at="2026-01-02 04:00", end_at="2026-01-03 04:00")
    assert slots(bounded, "2025-01-01", 5) == [at("2026-01-02 04:00"), at("2026-01-03 04:00")]


@settings(max_examples=200)
@given(
    expression=st.sampled_from(["*/20 * * * *", "30 1,2 * * *", "*/30 0 */2 * * *", "*/15 1 * * *", "5 4 * * 0,1"]),
    zone=st.sampled_from(["UTC", NEW_YORK, "Asia/Kolkata"]),
    near=st.sampled_from(["2026-03-07", "2026-10-31", "2026-12-31"]),
    start=st.integers(0, 2 * 86400),
    length=st.integers(0, 2 * 86400),
    n=st.integers(1, 5),
)
def test_counting_and_bisecting_agree_with_walking(expression, zone, near, start, length, n):
    source = trigger(cron(expression, zone))
    after = at(near) + timedelta(seconds=start)
    until = after + timedelta(seconds=length)
    walked = list(source.between(after, until))
    assert source.count(after, until) == len(walked)
    if walked:
        assert source.nth_last(n, walked[0], until) == walked[-n:][0]
