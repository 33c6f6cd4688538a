import pytest
from django.core.exceptions import ValidationError

from schedules.timing.config import clean_config
from tests.schedules.moments import cron, daily, every


@pytest.mark.parametrize(
    ("config", "key", "words"),
    [
        (cron("0 0 2 ? * 2"), "cron_expression", "write MON or TUE"),
        (cron("0 0 31 2 *"), "cron_expression", "the month has"),
        (cron("0 0 */31 2 MON#5"), "cron_expression", "No date"),
        (cron("61 * * * *"), "cron_expression", "minute"),
        (cron("0 22-2 * * *"), "cron_expression", "backwards, as 22-2 does. List its values: 22,23,0,1,2."),
        (cron("0 0 0 1 5,nov-mar/2 *"), "cron_expression", "values: 11,1,3."),
        (cron("0 0 * * 5-0"), "cron_expression", "values: FRI,SAT,SUN."),
        (cron("0 25-2 * * *"), "cron_expression", "hour must be from 0 to 23"),
        (cron("*/0 * * * *"), "cron_expression", "step must be 1 or more"),
        (cron("0 0 * * 1#2/2"), "cron_expression", "weekday"),
        (cron("@reboot"), "cron_expression", "five fields"),
        (daily(zone="Asia/Shangai"), "timezone", "Asia/Shanghai"),
        (daily(zone="Asia/Beijing"), "timezone", "Asia/Shanghai"),
        (daily(zone="Asia/Shenzhen"), "timezone", "Asia/Shanghai"),
        (daily(zone="Asia/Hongkong"), "timezone", "Asia/Hong_Kong"),
        (daily(zone="Tokyo"), "timezone", "Asia/Tokyo"),
        (daily(zone="UTC+8"), "timezone", "Asia/Shanghai"),
        (daily(zone="GMT+8"), "timezone", "Asia/Shanghai"),
        (daily(zone="../etc"), "timezone", "Unknown"),
        (daily("24:00"), "daily_time", "23:59"),
        (daily(weekly_days=[1]), "weekly_days", "no such key"),
        (daily(start_at="2026-02-30"), "start_at", "date and time"),
        (daily(start_at="9999-12-31 23:59"), "start_at", "date and time"),
        (daily(end_at="9999-12-31"), "end_at", "to 8999"),
        (daily(start_at="1970-01-01T00:00+14:00"), "start_at", "from 1970"),
        (daily(start_at="2026-02-02", end_at="2026-02-01"), "end_at", "before the start"),
        (every(-1), "interval_value", "1 or more"),
        (every(0), "interval_value", "1 or more"),
        (every(True), "interval_value", "1 or more"),
        (every(1.5), "interval_value", "whole"),
        (every(10**20, "days"), "interval_value", "100 years"),
        (every(1, "fortnights"), "interval_unit", "seconds"),
        ({"schedule_type": "weekly", "weekly_days": [0], "weekly_time": "09:00"}, "weekly_days", "Monday"),
        ({"schedule_type": "once"}, "run_at", "required"),
        ({"schedule_type": ["daily"]}, "schedule_type", "once"),
        ([], None, "object"),
    ],
)
def test_a_fault_is_named_by_its_key(config, key, words):
    with pytest.raises(ValidationError) as caught:
        clean_config(config)
    (error,) = caught.value.error_list
    assert error.code == key
    assert words in error.message


def test_a_config_as_people_type_it_is_stored_clean():
    typed = {
        "schedule_type": "Weekly",
        "weekly_days": "周五，Monday, 5",
        "weekly_time": " ４：００ ",
        "timezone": "asia/shanghai",
        "start_at": "2026-01-01",
        "end_at": None,
    }
    stored = {
        "schedule_type": "weekly",
        "weekly_days": [1, 5],
        "weekly_time": "04:00",
        "timezone": "Asia/Shanghai",
        "start_at": "2026-01-01T00:00:00+08:00",
    }
    assert clean_config(typed) == stored == clean_config(stored)


@pytest.mark.parametrize(
    ("typed", "stored"),
    [("2026-03-08", "2026-03-08T23:59:59-04:00"), ("2026-03-08 00:00", "2026-03-08T00:00:00-05:00")],
)
def test_an_end_date_includes_its_whole_day(typed, stored):
    assert clean_config(daily(zone="America/New_York", end_at=typed))["end_at"] == stored


def test_the_default_zone_is_stored(settings):
    settings.TIME_ZONE = "Europe/Paris"
    assert clean_config(every(5))["timezone"] == "Europe/Paris"
