from engine.models import Report, Run, Step
from engine.sql import Statement
from engine.state.filing import Result, file_report
from engine.state.reports import _TAKE_DUE, ITEMS_A_BATCH, apply_reports


def test_only_the_first_report_of_an_attempt_counts(chain):
    run = chain(1, retry=1)
    key = run.report("FAILED", reason="first")
    assert not file_report(key, Result("SUCCESS"))
    apply_reports()
    assert file_report(key, Result("SUCCESS"))
    apply_reports()
    assert list(Step.objects.filter(run=run.id).values_list("state", "attempt", "reason")) == [("RETRYING", 1, "first")]
    assert not Report.objects.exists()


def test_a_report_that_cannot_be_applied_blocks_no_other(chain):
    poisoned, healthy = chain(1), chain(1)
    key = poisoned.report("NONSENSE")
    healthy.report()
    apply_reports()
    assert [Run.objects.get(pk=run.id).state for run in (poisoned, healthy)] == ["PENDING", "SUCCESS"]
    assert Report.objects.get().ticket_id == key.ticket_id
    assert apply_reports() == []


def test_a_failure_spreads_down_a_long_chain_without_recursion(chain):
    run = chain(1500)
    run.report("FAILED")
    apply_reports()
    assert Run.objects.get(pk=run.id).counts == {"FAILED": 1, "SKIPPED": 1499}


def test_no_run_is_locked_while_a_long_answer_is_read(chain):
    run = chain(1)
    run.report(output="x" * 500_000)
    [report] = _TAKE_DUE()
    assert report.output == "x" * 500_000
    assert Statement("SELECT xmax::text FROM runs WHERE id = %(id)s")(id=run.id) == [("0",)]


def test_long_lists_of_items_are_expanded_one_a_batch_and_hold_up_no_other_report(chain):
    first, second, plain = chain(1, for_each=[0]), chain(1, for_each=[0]), chain(1)
    for run in (first, second):
        run.report("EXPAND", output=list(range(ITEMS_A_BATCH)))
    plain.report()
    assert [{report.run_id for report in apply_reports()} for _ in range(2)] == [{first.id, plain.id}, {second.id}]
    assert Step.objects.filter(run=second.id).count() == 1 + ITEMS_A_BATCH
