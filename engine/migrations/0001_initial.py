import django.contrib.postgres.fields
import django.core.validators
import django.db.models.deletion
import django.db.models.functions.datetime
from django.conf import settings
from django.db import migrations, models

import engine.models.fields
import engine.models.secrets
import engine.models.sites


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="Bucket",
            fields=[
                (
                    "name",
                    models.TextField(
                        db_comment="A pool's name; empty for the global rate.", primary_key=True, serialize=False
                    ),
                ),
                ("tokens", models.FloatField(db_comment="Tokens left at `counted_at`.")),
                ("counted_at", models.FloatField(db_comment="When a token was last taken, in seconds since 1970.")),
            ],
            options={
                "db_table": "buckets",
                "db_table_comment": "A token bucket. The global one also tells a dispatcher that another has sent something.",
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="Run",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "name",
                    models.TextField(
                        db_comment="The workflow's name, or for a single task the schedule's.", verbose_name="name"
                    ),
                ),
                (
                    "params",
                    engine.models.fields.OrderedJSONField(
                        db_comment="The parameters, defaults included.", verbose_name="parameters"
                    ),
                ),
                (
                    "trigger",
                    models.TextField(
                        choices=[
                            ("schedule", "Schedule"),
                            ("manual", "Manual"),
                            ("forced", "Forced"),
                            ("backfill", "Backfill"),
                            ("resume", "Resumed"),
                            ("parent", "Another workflow"),
                        ],
                        db_comment="What started it.",
                        verbose_name="trigger",
                    ),
                ),
                (
                    "schedule_id",
                    models.BigIntegerField(db_comment="Its schedule, if any; kept when that is deleted.", null=True),
                ),
                (
                    "scheduled_at",
                    models.DateTimeField(
                        db_comment="The slot, or the moment of a manual run.", verbose_name="scheduled for"
                    ),
                ),
                ("timezone", models.TextField(db_comment="The zone of `run.date`.", verbose_name="time zone")),
                (
                    "window_start",
                    models.DateTimeField(db_comment="`run.window_start`.", null=True, verbose_name="window start"),
                ),
                (
                    "parent_ticket",
                    models.BigIntegerField(db_comment="The ticket of that step, which awaits the outcome.", null=True),
                ),
                ("idempotency_key", models.TextField(db_comment="The caller's `Idempotency-Key`, or empty.")),
                ("created_by", models.TextField(db_comment="A user's name, or empty.", verbose_name="started by")),
                ("created_at", models.DateTimeField(db_comment="When it was admitted.", verbose_name="created")),
                (
                    "state",
                    models.TextField(
                        choices=[
                            ("PENDING", "Pending"),
                            ("RUNNING", "Running"),
                            ("SUCCESS", "Succeeded"),
                            ("FAILED", "Failed"),
                            ("CANCELED", "Canceled"),
                        ],
                        db_comment="PENDING, RUNNING, SUCCESS, FAILED or CANCELED.",
                        verbose_name="state",
                    ),
                ),
                (
                    "reason",
                    models.TextField(db_comment="The first failure, or who canceled it.", verbose_name="reason"),
                ),
                (
                    "canceling",
                    models.BooleanField(db_comment="A cancel was asked for; it ends when its running steps are dead."),
                ),
                (
                    "counts",
                    engine.models.fields.OrderedJSONField(
                        db_comment="How many steps are in each state.", verbose_name="steps"
                    ),
                ),
                (
                    "started_at",
                    models.DateTimeField(db_comment="When its first step started.", null=True, verbose_name="started"),
                ),
                (
                    "finished_at",
                    models.DateTimeField(
                        db_comment="When it reached its final state.", null=True, verbose_name="finished"
                    ),
                ),
                (
                    "event_count",
                    models.IntegerField(db_comment="How many events it has, which shows a log with one missing."),
                ),
                ("last_xid", models.BigIntegerField(db_comment="The `xid` of its latest event.")),
                ("unsaved_events", models.IntegerField(db_comment="Events since its latest snapshot.")),
                ("unsaved_since", models.DateTimeField(db_comment="When the first of those happened.", null=True)),
                (
                    "parent",
                    models.ForeignKey(
                        db_comment="The run whose `workflow` step started it.",
                        db_constraint=False,
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="children",
                        to="engine.run",
                    ),
                ),
                (
                    "resumed_from",
                    models.ForeignKey(
                        db_comment="The run that it resumes.",
                        db_constraint=False,
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="resumes",
                        to="engine.run",
                    ),
                ),
            ],
            options={
                "verbose_name": "run",
                "verbose_name_plural": "runs",
                "db_table": "runs",
                "db_table_comment": "One execution of a workflow, or of a schedule's single task.",
                "permissions": [
                    ("cancel_run", "Can cancel a run"),
                    ("resume_run", "Can resume a run"),
                    ("approve_run", "Can approve or reject a step"),
                ],
                "default_permissions": ("view",),
            },
        ),
        migrations.CreateModel(
            name="Process",
            fields=[
                ("id", models.UUIDField(db_comment="New at each start.", primary_key=True, serialize=False)),
                (
                    "role",
                    models.TextField(
                        choices=[
                            ("beat", "beat"),
                            ("dispatcher", "dispatcher"),
                            ("state_manager", "state manager"),
                            ("worker", "worker"),
                        ],
                        db_comment="beat, dispatcher, state_manager or worker.",
                        verbose_name="role",
                    ),
                ),
                (
                    "name",
                    models.TextField(db_comment="A worker's Celery name; otherwise the host's.", verbose_name="name"),
                ),
                ("pid", models.IntegerField(db_comment="Its process id on its host.")),
                (
                    "queues",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=models.TextField(),
                        db_comment="The queues that a worker serves.",
                        size=None,
                        verbose_name="queues",
                    ),
                ),
                (
                    "slots",
                    models.IntegerField(
                        db_comment="Steps that a worker can run at once; 0 while it shuts down.", verbose_name="slots"
                    ),
                ),
                (
                    "started_at",
                    models.DateTimeField(
                        db_comment="Its first heartbeat.",
                        db_default=django.db.models.functions.datetime.Now(),
                        verbose_name="started",
                    ),
                ),
                ("seen_at", models.DateTimeField(db_comment="Its latest heartbeat.", verbose_name="last seen")),
                (
                    "alive_until",
                    models.DateTimeField(db_comment="After this it gets no work and does not count as healthy."),
                ),
                (
                    "lease_until",
                    models.DateTimeField(db_comment="After this, the attempts that it claimed are given up."),
                ),
            ],
            options={
                "verbose_name": "process",
                "verbose_name_plural": "processes",
                "db_table": "processes",
                "db_table_comment": "The heartbeat of a daemon. A worker's row is the lease on all of its attempts.",
                "default_permissions": ("view",),
            },
        ),
        migrations.CreateModel(
            name="Report",
            fields=[
                (
                    "ticket_id",
                    models.BigIntegerField(
                        db_comment="The attempt. Only its first report counts.", primary_key=True, serialize=False
                    ),
                ),
                ("outcome", models.TextField(db_comment="A final state, or `EXPAND`, `APPROVAL` or `WORKFLOW`.")),
                ("reason", models.TextField(db_comment="Why.", db_default="")),
                (
                    "retry",
                    models.BooleanField(db_comment="False when another attempt could not help.", db_default=True),
                ),
                (
                    "arguments",
                    engine.models.fields.OrderedJSONField(
                        db_comment="`with` as evaluated, if it has expressions.", null=True
                    ),
                ),
                (
                    "output",
                    engine.models.fields.OrderedJSONField(
                        db_comment="The output, the items, or what to wait for.", null=True
                    ),
                ),
                (
                    "at",
                    models.DateTimeField(
                        db_comment="When it was reported.", db_default=django.db.models.functions.datetime.Now()
                    ),
                ),
                (
                    "not_before",
                    models.DateTimeField(
                        db_comment="Moved ahead when it could not be applied.",
                        db_default=django.db.models.functions.datetime.Now(),
                    ),
                ),
            ],
            options={
                "db_table": "reports",
                "db_table_comment": "An outcome that the state manager has yet to apply.",
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="StepSpec",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("position", models.IntegerField(db_comment="The step's place in the definition, from 0.")),
                ("name", models.TextField(db_comment="The step's `id`.")),
                ("task", models.TextField(db_comment="The task's name.")),
                (
                    "job",
                    engine.models.fields.OrderedJSONField(
                        db_comment="What a worker needs: arguments, timeout, `if`, `for_each` and what they read."
                    ),
                ),
                (
                    "item_job",
                    engine.models.fields.OrderedJSONField(
                        db_comment="The same for each item of a `for_each`; otherwise null.", null=True
                    ),
                ),
                ("needs", models.IntegerField(db_comment="How many steps it waits for.")),
                (
                    "downstream",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=models.IntegerField(),
                        db_comment="Positions of the steps that wait for it.",
                        size=None,
                    ),
                ),
                ("run_when", models.TextField(db_comment="The step's `when`.")),
                (
                    "retry",
                    engine.models.fields.OrderedJSONField(db_comment="The retry policy; null for none.", null=True),
                ),
                (
                    "lane",
                    models.TextField(
                        db_comment="Its queue, its pool and its workflow's `max_parallelism`, as a JSON list."
                    ),
                ),
                ("priority", models.SmallIntegerField(db_comment="0 to 9, higher first.")),
            ],
            options={
                "db_table": "step_specs",
                "db_table_comment": "One step of a version, so that no process loads a whole definition to handle one step.",
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="Tally",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("name", models.TextField(db_comment="What is counted.")),
                ("label", models.TextField(db_comment="The state, decision, task or queue.")),
                (
                    "bucket",
                    models.SmallIntegerField(
                        db_comment="For a duration, its histogram bucket; otherwise 0.", db_default=0
                    ),
                ),
                ("count", models.BigIntegerField(db_comment="How many.")),
                ("seconds", models.FloatField(db_comment="The sum of their durations.", db_default=0)),
            ],
            options={
                "db_table": "tallies",
                "db_table_comment": "The counters of /metrics. Writers only add rows, so none waits; a counter is their sum.",
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="CancelRequest",
            fields=[
                (
                    "run",
                    models.OneToOneField(
                        db_comment="The run.",
                        db_constraint=False,
                        db_index=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        primary_key=True,
                        related_name="+",
                        serialize=False,
                        to="engine.run",
                    ),
                ),
                ("reason", models.TextField(db_comment="Why.")),
            ],
            options={
                "db_table": "cancel_requests",
                "db_table_comment": "A cancel asked for by a transaction that may not lock the run.",
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="Pool",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "name",
                    models.CharField(
                        db_comment="What a step's `pool` names.", max_length=100, unique=True, verbose_name="name"
                    ),
                ),
                (
                    "slots",
                    models.PositiveIntegerField(
                        blank=True,
                        db_comment="How many steps may run at once; null for no limit.",
                        help_text="How many steps may run at once. Empty for no limit; 0 holds them all back.",
                        null=True,
                        verbose_name="slots",
                    ),
                ),
                (
                    "rate_per_second",
                    models.FloatField(
                        blank=True,
                        db_comment="How many steps may start each second; null for no limit.",
                        help_text="Empty for no limit.",
                        null=True,
                        validators=[
                            django.core.validators.MinValueValidator(1e-05),
                            django.core.validators.MaxValueValidator(1000000),
                        ],
                        verbose_name="starts per second",
                    ),
                ),
            ],
            options={
                "verbose_name": "pool",
                "verbose_name_plural": "pools",
                "db_table": "pools",
                "db_table_comment": "A limit that steps of any workflow and site can share.",
                "constraints": [
                    models.CheckConstraint(condition=models.Q(("rate_per_second__gt", 0)), name="pool_rate_is_positive")
                ],
            },
        ),
        migrations.CreateModel(
            name="Site",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("name", models.CharField(db_comment="Unique name.", max_length=100, unique=True, verbose_name="name")),
                (
                    "members",
                    models.ManyToManyField(
                        blank=True,
                        db_table="site_members",
                        related_name="sites",
                        to=settings.AUTH_USER_MODEL,
                        verbose_name="members",
                    ),
                ),
            ],
            options={
                "verbose_name": "site",
                "verbose_name_plural": "sites",
                "db_table": "sites",
                "db_table_comment": "A team, store or tenant. Users see only the sites that they are members of.",
                "ordering": ["id"],
                "permissions": [("write_code", "Can write schedules and workflows that use shell or http")],
            },
        ),
        migrations.AddField(
            model_name="run",
            name="site",
            field=models.ForeignKey(
                db_comment="The owning site.",
                on_delete=django.db.models.deletion.PROTECT,
                to="engine.site",
                verbose_name="site",
            ),
        ),
        migrations.CreateModel(
            name="Channel",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "name",
                    models.CharField(
                        db_comment="Unique within the site.",
                        max_length=200,
                        validators=[engine.models.secrets.validate_name],
                        verbose_name="name",
                    ),
                ),
                ("ciphertext", models.TextField(db_comment="The value, as a Fernet token.", editable=False)),
                (
                    "updated_at",
                    models.DateTimeField(auto_now=True, db_comment="When it was last saved.", verbose_name="updated"),
                ),
                (
                    "service",
                    models.TextField(
                        db_comment="Where its address leads, such as DingTalk.", editable=False, verbose_name="service"
                    ),
                ),
                (
                    "language",
                    models.CharField(
                        choices=[("en", "English"), ("zh-hans", "简体中文")],
                        db_comment="The language of its messages.",
                        default="en",
                        max_length=10,
                        verbose_name="language",
                    ),
                ),
                (
                    "worker_alerts",
                    models.BooleanField(
                        db_comment="Whether it is told when no worker is alive.",
                        default=True,
                        verbose_name="alert when no worker is alive",
                    ),
                ),
                (
                    "site",
                    models.ForeignKey(
                        db_comment="The owning site.",
                        db_index=False,
                        default=engine.models.sites.Site.first_id,
                        on_delete=django.db.models.deletion.PROTECT,
                        to="engine.site",
                        verbose_name="site",
                    ),
                ),
            ],
            options={
                "verbose_name": "alert channel",
                "verbose_name_plural": "alert channels",
                "db_table": "channels",
                "db_table_comment": "Where alerts go: an Apprise address, which `on_failure` names.",
            },
        ),
        migrations.CreateModel(
            name="Snapshot",
            fields=[
                (
                    "pk",
                    models.CompositePrimaryKey(
                        "run", "event_id", blank=True, editable=False, primary_key=True, serialize=False
                    ),
                ),
                ("event_id", models.BigIntegerField(db_comment="The last event that it includes.")),
                ("data", models.TextField(db_comment="The state of the run and its steps, as JSON.")),
                ("checksum", models.TextField(db_comment="SHA-256 of the run's id, `event_id` and `data`.")),
                (
                    "created_at",
                    models.DateTimeField(
                        db_comment="When it was taken.", db_default=django.db.models.functions.datetime.Now()
                    ),
                ),
                (
                    "run",
                    models.ForeignKey(
                        db_comment="The run.",
                        db_constraint=False,
                        db_index=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="snapshots",
                        to="engine.run",
                    ),
                ),
            ],
            options={
                "db_table": "snapshots",
                "db_table_comment": "A run as it stood at one event.",
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="Step",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("position", models.IntegerField(db_comment="Its place in the definition.")),
                ("item", models.IntegerField(db_comment="Its index in a `for_each`, or -1.")),
                ("item_value", engine.models.fields.OrderedJSONField(db_comment="`item` in expressions.", null=True)),
                (
                    "name",
                    models.TextField(
                        db_comment="The step's `id`, followed by `[index]` for an item.", verbose_name="step"
                    ),
                ),
                (
                    "state",
                    models.TextField(
                        choices=[
                            ("PENDING", "Pending"),
                            ("RUNNING", "Running"),
                            ("RETRYING", "Retrying"),
                            ("SUCCESS", "Succeeded"),
                            ("FAILED", "Failed"),
                            ("TIMEOUT", "Timed out"),
                            ("SKIPPED", "Skipped"),
                            ("CANCELED", "Canceled"),
                        ],
                        db_comment="One of the eight states.",
                        verbose_name="state",
                    ),
                ),
                (
                    "attempt",
                    models.IntegerField(
                        db_comment="The latest attempt that started; 0 before the first.", verbose_name="attempt"
                    ),
                ),
                ("waiting", models.IntegerField(db_comment="Upstream steps, or its own items, that have not ended.")),
                ("any_failed", models.BooleanField(db_comment="One of those that ended counts as failed.")),
                ("all_succeeded", models.BooleanField(db_comment="All of those that ended succeeded.")),
                (
                    "started_at",
                    models.DateTimeField(
                        db_comment="When the latest attempt started.", null=True, verbose_name="started"
                    ),
                ),
                (
                    "finished_at",
                    models.DateTimeField(
                        db_comment="When it reached its final state.", null=True, verbose_name="finished"
                    ),
                ),
                (
                    "reason",
                    models.TextField(db_comment="Why it failed, or was skipped or canceled.", verbose_name="reason"),
                ),
                (
                    "output",
                    engine.models.fields.OrderedJSONField(
                        db_comment="What its last attempt returned.", null=True, verbose_name="output"
                    ),
                ),
                (
                    "run",
                    models.ForeignKey(
                        db_comment="The owning run.",
                        db_constraint=False,
                        db_index=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="steps",
                        to="engine.run",
                    ),
                ),
                (
                    "spec",
                    models.ForeignKey(
                        db_comment="Its definition.",
                        db_constraint=False,
                        db_index=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="engine.stepspec",
                    ),
                ),
            ],
            options={
                "verbose_name": "step",
                "verbose_name_plural": "steps",
                "db_table": "steps",
                "db_table_comment": "The state of one step, or one `for_each` item, in a run.",
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="LogChunk",
            fields=[
                (
                    "pk",
                    models.CompositePrimaryKey(
                        "step", "attempt", "start", blank=True, editable=False, primary_key=True, serialize=False
                    ),
                ),
                ("attempt", models.IntegerField(db_comment="The attempt's number.")),
                (
                    "start",
                    models.IntegerField(
                        db_comment="Where the piece begins; -1 for the whole log, which replaces the pieces."
                    ),
                ),
                ("text", models.TextField(db_comment="Standard output and standard error, with secrets masked.")),
                (
                    "step",
                    models.ForeignKey(
                        db_comment="The step.",
                        db_constraint=False,
                        db_index=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="engine.step",
                    ),
                ),
            ],
            options={
                "db_table": "log_chunks",
                "db_table_comment": "An attempt's log: in pieces while it runs, and whole once it ends.",
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="Attempt",
            fields=[
                (
                    "pk",
                    models.CompositePrimaryKey(
                        "step", "number", blank=True, editable=False, primary_key=True, serialize=False
                    ),
                ),
                ("number", models.IntegerField(db_comment="1 for the first.", verbose_name="attempt")),
                (
                    "state",
                    models.TextField(
                        choices=[
                            ("PENDING", "Pending"),
                            ("RUNNING", "Running"),
                            ("RETRYING", "Retrying"),
                            ("SUCCESS", "Succeeded"),
                            ("FAILED", "Failed"),
                            ("TIMEOUT", "Timed out"),
                            ("SKIPPED", "Skipped"),
                            ("CANCELED", "Canceled"),
                        ],
                        db_comment="Its own outcome, even if the run was canceled.",
                        verbose_name="state",
                    ),
                ),
                ("reason", models.TextField(db_comment="Why it did not succeed.", verbose_name="reason")),
                (
                    "arguments",
                    engine.models.fields.OrderedJSONField(
                        db_comment="`with` as evaluated, if it has expressions.", null=True, verbose_name="arguments"
                    ),
                ),
                (
                    "output",
                    engine.models.fields.OrderedJSONField(
                        db_comment="What it returned.", null=True, verbose_name="output"
                    ),
                ),
                ("worker", models.TextField(db_comment="The name of the worker that ran it.", verbose_name="worker")),
                ("ready_at", models.DateTimeField(db_comment="When it began to wait for a slot.")),
                ("started_at", models.DateTimeField(db_comment="When a worker started it.", verbose_name="started")),
                (
                    "finished_at",
                    models.DateTimeField(db_comment="When its outcome was reported.", verbose_name="finished"),
                ),
                (
                    "step",
                    models.ForeignKey(
                        db_comment="The step.",
                        db_constraint=False,
                        db_index=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="attempts",
                        to="engine.step",
                    ),
                ),
            ],
            options={
                "db_table": "attempts",
                "db_table_comment": "An attempt that has ended.",
                "ordering": ["number"],
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="Ticket",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("attempt", models.IntegerField(db_comment="The attempt's number.")),
                (
                    "lane",
                    models.TextField(
                        db_collation="C", db_comment="From the spec. Tickets of a lane face the same limits."
                    ),
                ),
                ("priority", models.SmallIntegerField(db_comment="From the spec.")),
                (
                    "status",
                    models.TextField(
                        choices=[("delayed", "Delayed"), ("ready", "Ready"), ("sent", "Sent"), ("held", "Held")],
                        db_comment="`delayed` for a retry, `ready`, `sent` (holds its quotas), or `held` by an approval or child run.",
                    ),
                ),
                ("ready_at", models.DateTimeField(db_comment="When it may start.")),
                ("sent_at", models.DateTimeField(db_comment="When it was last published.", null=True)),
                ("sends", models.IntegerField(db_comment="How often it was published.", db_default=0)),
                (
                    "recalls",
                    models.IntegerField(
                        db_comment="Times taken back as surplus. Each voids its messages.", db_default=0
                    ),
                ),
                ("token", models.UUIDField(db_comment="Set by the one claim that succeeds.", null=True)),
                ("pid", models.IntegerField(db_comment="The claiming process of that worker's pool.", null=True)),
                ("started_at", models.DateTimeField(db_comment="When it was claimed and its `if` held.", null=True)),
                ("stop", models.BooleanField(db_comment="Tells the warden to cancel it.", db_default=False)),
                ("hold", engine.models.fields.OrderedJSONField(db_comment="What a held ticket waits for.", null=True)),
                ("expires_at", models.DateTimeField(db_comment="When a held ticket times out.", null=True)),
                (
                    "run",
                    models.ForeignKey(
                        db_comment="The run.",
                        db_constraint=False,
                        db_index=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="tickets",
                        to="engine.run",
                    ),
                ),
                (
                    "spec",
                    models.ForeignKey(
                        db_comment="The step's definition.",
                        db_constraint=False,
                        db_index=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="engine.stepspec",
                    ),
                ),
                (
                    "step",
                    models.ForeignKey(
                        db_comment="The step.",
                        db_constraint=False,
                        db_index=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="tickets",
                        to="engine.step",
                    ),
                ),
                (
                    "worker",
                    models.ForeignKey(
                        db_comment="The claiming worker.",
                        db_constraint=False,
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="engine.process",
                    ),
                ),
            ],
            options={
                "db_table": "tickets",
                "db_table_comment": "An attempt that has not ended: the priority queue, and the count of every quota.",
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="Workflow",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("name", models.CharField(db_comment="Unique within the site.", max_length=200, verbose_name="name")),
                (
                    "site",
                    models.ForeignKey(
                        db_comment="The owning site.",
                        on_delete=django.db.models.deletion.PROTECT,
                        to="engine.site",
                        verbose_name="site",
                    ),
                ),
            ],
            options={
                "verbose_name": "workflow",
                "verbose_name_plural": "workflows",
                "db_table": "workflows",
                "db_table_comment": "A named workflow.",
                "permissions": [("run_workflow", "Can run a workflow")],
            },
        ),
        migrations.CreateModel(
            name="WorkflowVersion",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "number",
                    models.PositiveIntegerField(
                        db_comment="Counts from 1 within the workflow.", default=1, verbose_name="version"
                    ),
                ),
                (
                    "digest",
                    models.UUIDField(
                        db_comment="Hash of a single task's definition, so that equal ones share a row.",
                        null=True,
                        unique=True,
                    ),
                ),
                (
                    "definition",
                    engine.models.fields.OrderedJSONField(
                        db_comment="The validated definition, with defaults applied."
                    ),
                ),
                (
                    "params",
                    engine.models.fields.OrderedJSONField(
                        db_comment="Its `params` alone, so that starting a run need not read it all.", null=True
                    ),
                ),
                ("source", models.TextField(blank=True, db_comment="The text as its author wrote it.", db_default="")),
                (
                    "created_at",
                    models.DateTimeField(
                        db_comment="When it was saved.",
                        db_default=django.db.models.functions.datetime.Now(),
                        verbose_name="created",
                    ),
                ),
                (
                    "created_by",
                    models.TextField(
                        blank=True, db_comment="The author's user name.", db_default="", verbose_name="created by"
                    ),
                ),
                (
                    "workflow",
                    models.ForeignKey(
                        db_comment="Null for a schedule's single task, and after the workflow is deleted.",
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="versions",
                        to="engine.workflow",
                    ),
                ),
            ],
            options={
                "verbose_name": "workflow version",
                "verbose_name_plural": "workflow versions",
                "db_table": "workflow_versions",
                "db_table_comment": "An immutable definition. A run keeps the one that it started with.",
                "default_permissions": (),
            },
        ),
        migrations.AddField(
            model_name="workflow",
            name="version",
            field=models.ForeignKey(
                db_comment="The version that new runs use.",
                on_delete=django.db.models.deletion.PROTECT,
                related_name="+",
                to="engine.workflowversion",
                verbose_name="version",
            ),
        ),
        migrations.AddField(
            model_name="stepspec",
            name="version",
            field=models.ForeignKey(
                db_comment="The owning version.",
                db_index=False,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="specs",
                to="engine.workflowversion",
            ),
        ),
        migrations.AddField(
            model_name="run",
            name="version",
            field=models.ForeignKey(
                db_comment="The definition that it runs.",
                on_delete=django.db.models.deletion.PROTECT,
                to="engine.workflowversion",
                verbose_name="version",
            ),
        ),
        migrations.CreateModel(
            name="Alert",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "kind",
                    models.TextField(
                        choices=[
                            ("failure", "Failure"),
                            ("approval", "Waiting for approval"),
                            ("stale", "No recent success"),
                            ("no_worker", "No worker"),
                        ],
                        db_comment="failure, approval, stale or no_worker.",
                        verbose_name="kind",
                    ),
                ),
                ("subject", models.TextField(db_comment="What it is about, such as `schedule 7`.")),
                ("name", models.TextField(db_comment="The name of that schedule or workflow.", verbose_name="name")),
                (
                    "run_id",
                    models.BigIntegerField(
                        db_comment="The latest run that had the problem.", null=True, verbose_name="run"
                    ),
                ),
                ("details", models.JSONField(db_comment="What else the message needs.")),
                ("active", models.BooleanField(db_comment="Whether the problem lasts.", verbose_name="active")),
                ("untold", models.IntegerField(db_comment="How often it has happened since the last message.")),
                (
                    "told_active",
                    models.BooleanField(db_comment="The last message said that there is a problem.", db_default=False),
                ),
                ("warned_at", models.DateTimeField(db_comment="When the last such message was sent.", null=True)),
                (
                    "sent_at",
                    models.DateTimeField(
                        db_comment="When the service last took a message.", null=True, verbose_name="last sent"
                    ),
                ),
                (
                    "tries",
                    models.IntegerField(db_comment="Tries to send since then.", db_default=0, verbose_name="tries"),
                ),
                (
                    "not_before",
                    models.DateTimeField(
                        db_comment="The end of a sender's lease, or of a retry's wait.",
                        db_default=django.db.models.functions.datetime.Now(),
                    ),
                ),
                (
                    "error",
                    models.TextField(
                        db_comment="Why the last try failed; empty once one succeeds.",
                        db_default="",
                        verbose_name="error",
                    ),
                ),
                (
                    "channel",
                    models.ForeignKey(
                        db_comment="Whom to tell.",
                        db_constraint=False,
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="alerts",
                        to="engine.channel",
                        verbose_name="alert channel",
                    ),
                ),
            ],
            options={
                "verbose_name": "alert",
                "verbose_name_plural": "alerts",
                "db_table": "alerts",
                "db_table_comment": "One problem, and what one channel has been told of it.",
                "default_permissions": (),
                "indexes": [
                    models.Index(
                        condition=models.Q(
                            ("untold__gt", 0), models.Q(("active", False), ("told_active", True)), _connector="OR"
                        ),
                        fields=["channel"],
                        name="alerts_owed",
                    )
                ],
                "constraints": [
                    models.UniqueConstraint(fields=("kind", "subject", "channel"), name="alert_per_subject")
                ],
            },
        ),
        migrations.CreateModel(
            name="Event",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "xid",
                    models.BigIntegerField(
                        db_comment="The feed's order: the transaction's id plus `feed_shift`, or the run's previous `xid` if higher."
                    ),
                ),
                (
                    "step",
                    models.TextField(
                        db_comment="The step's name; empty for a change of the run itself.", verbose_name="step"
                    ),
                ),
                (
                    "state",
                    models.TextField(
                        choices=[
                            ("PENDING", "Pending"),
                            ("RUNNING", "Running"),
                            ("RETRYING", "Retrying"),
                            ("SUCCESS", "Succeeded"),
                            ("FAILED", "Failed"),
                            ("TIMEOUT", "Timed out"),
                            ("SKIPPED", "Skipped"),
                            ("CANCELED", "Canceled"),
                        ],
                        db_comment="The new state.",
                        verbose_name="state",
                    ),
                ),
                (
                    "attempt",
                    models.IntegerField(db_comment="The step's attempt after the change.", verbose_name="attempt"),
                ),
                ("reason", models.TextField(db_comment="Why.", verbose_name="reason")),
                ("at", models.DateTimeField(db_comment="When.", verbose_name="time")),
                (
                    "run",
                    models.ForeignKey(
                        db_comment="The run.",
                        db_constraint=False,
                        db_index=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="events",
                        to="engine.run",
                    ),
                ),
            ],
            options={
                "db_table": "events",
                "db_table_comment": "A change of state. A run's events are written under its lock, so their ids are in order.",
                "default_permissions": (),
                "indexes": [
                    models.Index(fields=["run", "id"], name="events_by_run"),
                    models.Index(fields=["xid", "id"], name="events_feed"),
                ],
            },
        ),
        migrations.CreateModel(
            name="Secret",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "name",
                    models.CharField(
                        db_comment="Unique within the site.",
                        max_length=200,
                        validators=[engine.models.secrets.validate_name],
                        verbose_name="name",
                    ),
                ),
                ("ciphertext", models.TextField(db_comment="The value, as a Fernet token.", editable=False)),
                (
                    "updated_at",
                    models.DateTimeField(auto_now=True, db_comment="When it was last saved.", verbose_name="updated"),
                ),
                (
                    "site",
                    models.ForeignKey(
                        db_comment="The owning site.",
                        db_index=False,
                        default=engine.models.sites.Site.first_id,
                        on_delete=django.db.models.deletion.PROTECT,
                        to="engine.site",
                        verbose_name="site",
                    ),
                ),
            ],
            options={
                "verbose_name": "secret",
                "verbose_name_plural": "secrets",
                "db_table": "secrets",
                "db_table_comment": "A password or token that steps read as `secrets.NAME`.",
                "constraints": [models.UniqueConstraint(fields=("site", "name"), name="secret_name_per_site")],
            },
        ),
        migrations.AddConstraint(
            model_name="channel",
            constraint=models.UniqueConstraint(fields=("site", "name"), name="channel_name_per_site"),
        ),
        migrations.AddConstraint(
            model_name="step",
            constraint=models.UniqueConstraint(fields=("run", "position", "item"), name="step_per_position"),
        ),
        migrations.AddIndex(
            model_name="ticket",
            index=models.Index(fields=["run", "step"], name="tickets_by_step"),
        ),
        migrations.AddIndex(
            model_name="ticket",
            index=models.Index(
                condition=models.Q(("status", "ready")), fields=["lane", "-priority", "id"], name="tickets_ready"
            ),
        ),
        migrations.AddIndex(
            model_name="ticket",
            index=models.Index(condition=models.Q(("status", "sent")), fields=["id"], name="tickets_sent"),
        ),
        migrations.AddIndex(
            model_name="ticket",
            index=models.Index(condition=models.Q(("status", "delayed")), fields=["ready_at"], name="tickets_delayed"),
        ),
        migrations.AddIndex(
            model_name="ticket",
            index=models.Index(condition=models.Q(("status", "held")), fields=["expires_at"], name="tickets_held"),
        ),
        migrations.AddConstraint(
            model_name="workflowversion",
            constraint=models.UniqueConstraint(fields=("workflow", "number"), name="version_number_per_workflow"),
        ),
        migrations.AddConstraint(
            model_name="workflow",
            constraint=models.UniqueConstraint(fields=("site", "name"), name="workflow_name_per_site"),
        ),
        migrations.AddConstraint(
            model_name="stepspec",
            constraint=models.UniqueConstraint(fields=("version", "position"), name="spec_per_position"),
        ),
        migrations.AddIndex(
            model_name="run",
            index=models.Index(fields=["state", "id"], name="runs_by_state"),
        ),
        migrations.AddIndex(
            model_name="run",
            index=models.Index(fields=["name", "id"], name="runs_by_name"),
        ),
        migrations.AddIndex(
            model_name="run",
            index=models.Index(fields=["created_at"], name="runs_by_time"),
        ),
        migrations.AddIndex(
            model_name="run",
            index=models.Index(
                condition=models.Q(("trigger", "schedule"), _negated=True),
                fields=["trigger", "id"],
                name="runs_by_trigger",
            ),
        ),
        migrations.AddIndex(
            model_name="run",
            index=models.Index(
                condition=models.Q(("schedule_id__isnull", False)),
                fields=["schedule_id", "id"],
                name="runs_by_schedule",
            ),
        ),
        migrations.AddIndex(
            model_name="run",
            index=models.Index(
                condition=models.Q(("schedule_id__isnull", False), ("state__in", ("PENDING", "RUNNING"))),
                fields=["schedule_id"],
                name="active_runs_by_schedule",
            ),
        ),
        migrations.AddIndex(
            model_name="run",
            index=models.Index(condition=models.Q(("parent__isnull", False)), fields=["parent"], name="runs_by_parent"),
        ),
        migrations.AddIndex(
            model_name="run",
            index=models.Index(
                condition=models.Q(("resumed_from__isnull", False)), fields=["resumed_from"], name="runs_by_origin"
            ),
        ),
        migrations.AddConstraint(
            model_name="run",
            constraint=models.UniqueConstraint(
                condition=models.Q(("trigger", "schedule")),
                fields=("schedule_id", "scheduled_at"),
                name="one_run_per_slot",
            ),
        ),
        migrations.AddConstraint(
            model_name="run",
            constraint=models.UniqueConstraint(
                condition=models.Q(("idempotency_key", ""), _negated=True),
                fields=("site", "name", "idempotency_key"),
                name="one_run_per_key",
            ),
        ),
        migrations.RunSQL("INSERT INTO sites (name) VALUES ('Default')", migrations.RunSQL.noop),
        # Room on each page lets an update stay there and leave the indexes alone.
        migrations.RunSQL(
            [f"ALTER TABLE {table} SET (fillfactor = 60)" for table in ("runs", "steps", "tickets")],
            migrations.RunSQL.noop,
        ),
        # Truncating takes a lock that would stall every worker.
        migrations.RunSQL(
            [f"ALTER TABLE {table} SET (vacuum_truncate = false)" for table in ("tickets", "reports")],
            migrations.RunSQL.noop,
        ),
        # A dump holds no rows of a materialized view, so any restore works the shift out afresh. New events then come
        # after every old one and, thanks to the clock, after any that a reader saw since the dump was taken.
        migrations.RunSQL(
            """
            CREATE MATERIALIZED VIEW feed_shift AS
            SELECT greatest((SELECT max(xid) + 1 FROM events), (extract(epoch FROM clock_timestamp()) * 1e6)::bigint)
                - pg_snapshot_xmin(pg_current_snapshot())::text::bigint AS shift
            """,
            "DROP MATERIALIZED VIEW feed_shift",
        ),
    ]
