from datetime import timedelta

import pytest
from django.utils import translation

from schedules.description import describe
from schedules.models import ScheduledTask
from tests.schedules.moments import cron, daily, every


def words(config, **fields):
    return describe(ScheduledTask(site_id=1, name="job", schedule_config=config, **fields))


@pytest.mark.parametrize(
    ("config", "expected"),
    [
        (every(5, "minutes", end_at="2030-01-01 10:00"), "Every 5 minutes, until 2030-01-01 10:00"),
        ({"schedule_type": "once", "run_at": "2030-01-01T08:00+08:00"}, "Once, at 2030-01-01 00:00 (UTC)"),
        (
            {"schedule_type": "weekly", "weekly_days": [1, 7], "weekly_time": "9:00"},
            "On Monday, Sunday at 09:00 (UTC)",
        ),
        (cron("0 2 * * 7"), "At 02:00, only on Sunday (UTC)"),
        (cron("0 0 2 ? * MON-FRI"), "At 02:00, Monday through Friday (UTC)"),
        (cron("0 0 13 * 5"), "At 00:00, on day 13 of the month; and also: At 00:00, only on Friday (UTC)"),
        (cron("*/15 * * * *"), "Every 15 minutes (UTC)"),
        (cron("*/45 * * * *"), "At 0 and 45 minutes past the hour (UTC)"),
        (cron("*/90 * * * *"), "Every hour (UTC)"),
        (cron("0 */10 * * *"), "At 00:00, 10:00 and 20:00 (UTC)"),
        (cron("0 4 */10 * *"), "At 04:00, on day 1, 11, 21, and 31 of the month (UTC)"),
        (cron("0 0 31 2 *"), ""),
    ],
)
def test_when(config, expected):
    assert words(config) == expected


def test_policies():
    said = words(
        daily(), min_run_interval_value=10, min_run_interval_unit="days", calendar="CN-workdays", jitter=timedelta(0, 9)
    )
    assert said.startswith("Every day at 04:00 (UTC), on working days only (CN-workdays), delayed by ")
    assert said.endswith(", at least 10 days apart")


def test_cron_in_chinese():
    with translation.override("zh-hans"):
        said = words(cron("*/5 * * 3 1"))
    assert [word in said for word in ("5 分钟", "三月", "星期一")] == [True] * 3
