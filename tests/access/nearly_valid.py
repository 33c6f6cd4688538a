"""Schemathesis hooks. Random ids name nothing and random objects define nothing, so these move them closer."""

import gc
import os
from random import Random

import schemathesis

gc.set_threshold(100_000)  # The search makes millions of short-lived objects, in a process of its own.

STEP = {"task": "noop"}
STEP_KEYS = ["with", "timeout", "retry", "priority", "queue", "pool", "when", "if", "for_each"]
TIMINGS = [
    {"schedule_type": "once", "run_at": "2099-01-01T00:00:00Z"},
    {"schedule_type": "interval", "interval_value": 5, "interval_unit": "minutes"},
    {"schedule_type": "daily", "daily_time": "04:00"},
    {"schedule_type": "weekly", "weekly_days": [1], "weekly_time": "04:00"},
    {"schedule_type": "cron", "cron_expression": "0 4 * * *"},
]


@schemathesis.hook
def before_call(context, case, kwargs):
    existing = {"id": 1, "name": os.environ["WORKFLOW"], "step": "task"}
    path = case.path_parameters or {}
    if case.method == "DELETE":
        # It spares what the other calls need, and takes what they have made.
        if str(path.get("id")) in ("1", "shared", os.environ["OWN_TOKEN_ID"]):
            path["id"] = 2
        if path.get("name") == existing["name"]:
            path["name"] = "made"
    elif Random(ascii([path, case.query, case.body])).random() < 0.8:
        path.update({key: existing[key] for key in path})


@schemathesis.hook
def map_case(context, case):
    body, chance = case.body, Random(ascii(case.body))
    if not isinstance(body, dict) or chance.random() < 0.2:
        return case

    def spoil(valid, keys):
        values = [*body.values(), *(v for inner in body.values() if isinstance(inner, dict) for v in inner.values())]
        return valid | ({chance.choice(keys): chance.choice(values)} if values and chance.random() < 0.5 else {})

    if case.path == "/api/workflows":
        case.body = {"name": "made", "steps": [spoil({"id": "a", **STEP}, STEP_KEYS)]}
    elif "schedule_config" in body:
        timing = chance.choice(TIMINGS)
        timing = spoil(timing, [*timing, "timezone", "start_at", "end_at"])
        kept = {key: value for key, value in body.items() if key == "name" or chance.random() < 0.3}
        case.body = kept | {"task_config": spoil(STEP, STEP_KEYS), "schedule_config": timing}
    return case
