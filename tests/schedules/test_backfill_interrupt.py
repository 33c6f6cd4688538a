import pytest
from django.core.management import CommandError, call_command
from django.db import connection

from tests.schedules.moments import daily
from tests.schedules.rows import make


def test_ctrl_c_in_the_middle_of_a_query_cancels_the_backfill(make_stack, monkeypatch):
    def interrupted(self, progress):
        connection.connection.pgconn.send_query(b"SELECT 1")
        raise KeyboardInterrupt

    make_stack()
    monkeypatch.setattr("schedules.management.commands.backfill.Command._follow", interrupted)
    schedule = make(name="orders", schedule_config=daily("04:00", "Asia/Shanghai"))
    with pytest.raises(CommandError, match="was canceled"):
        call_command("backfill", "orders", "--from", "2025-06-01", "--to", "2025-06-03")
    assert schedule.backfills.get().state == "canceled"
