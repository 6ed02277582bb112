import uuid

import django.db.models.deletion
import django.db.models.functions.text
from django.conf import settings
from django.db import migrations, models

import approvals.clock
import approvals.models.fields


class Migration(migrations.Migration):
    initial = True

    dependencies = []

    operations = [
        migrations.CreateModel(
            name="Agent",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("name", models.CharField(max_length=64, unique=True)),
                ("spec", approvals.models.fields.ExactJsonField(default=dict)),
                ("created_at", models.DateTimeField(default=approvals.clock.now)),
                ("paused", models.BooleanField(default=False)),
                ("archived", models.BooleanField(default=False)),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="Call",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("uuid", models.UUIDField(unique=True)),
                ("created_at", models.DateTimeField()),
                ("key_prefix", models.TextField(blank=True)),
                ("source", models.TextField(blank=True)),
                ("tool_name", models.TextField()),
                ("asked_as", models.TextField()),
                ("call_id", models.TextField(blank=True)),
                ("arguments", approvals.models.fields.ExactJsonField()),
                ("context", approvals.models.fields.ExactJsonField(default=dict)),
                ("on_behalf_of", models.TextField(blank=True)),
                ("justification", models.TextField(blank=True)),
                ("accept_edits", models.BooleanField(default=False)),
                ("fingerprint", models.TextField()),
                ("actions", models.TextField(blank=True)),
                ("decision", models.TextField(choices=[("allow", "Allow"), ("deny", "Deny"), ("pending", "Ask")])),
                ("reason", models.TextField()),
                ("notes", approvals.models.fields.ExactJsonField(default=list)),
                (
                    "status",
                    models.TextField(
                        choices=[
                            ("pending", "Waiting"),
                            ("approved", "Approved"),
                            ("allowed", "Allowed"),
                            ("denied", "Denied"),
                            ("rejected", "Rejected"),
                            ("expired", "Expired"),
                            ("cancelled", "Cancelled"),
                        ]
                    ),
                ),
                ("edited_arguments", approvals.models.fields.ExactJsonField(null=True)),
                ("allowed_at", models.DateTimeField(null=True)),
                ("attempt", models.TextField(blank=True, db_default="")),
                ("outcome", models.TextField(blank=True, db_default="")),
                ("watch_until", models.DateTimeField(null=True)),
                (
                    "agent",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="calls",
                        to="approvals.agent",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Cancellation",
            fields=[
                ("request", models.CharField(max_length=40, primary_key=True, serialize=False)),
                ("at", models.DateTimeField()),
            ],
        ),
        migrations.CreateModel(
            name="Group",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("name", models.CharField(max_length=64, unique=True)),
                ("spec", approvals.models.fields.ExactJsonField(default=dict)),
                ("created_at", models.DateTimeField(default=approvals.clock.now)),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="Pulse",
            fields=[
                ("task", models.CharField(max_length=40, primary_key=True, serialize=False)),
                ("at", models.DateTimeField()),
            ],
        ),
        migrations.CreateModel(
            name="Role",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("name", models.CharField(max_length=64, unique=True)),
                ("spec", approvals.models.fields.ExactJsonField(default=dict)),
                ("created_at", models.DateTimeField(default=approvals.clock.now)),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="Seal",
            fields=[
                ("number", models.BigIntegerField(primary_key=True, serialize=False)),
                ("created_at", models.DateTimeField()),
                ("last_call", models.BigIntegerField(db_index=True)),
                ("last_event", models.BigIntegerField(db_index=True)),
                ("leaves", models.BinaryField()),
                ("previous", models.CharField(max_length=64)),
                ("head", models.CharField(max_length=64)),
                ("pruned", models.BooleanField(default=False)),
                ("signature", models.CharField(max_length=64)),
            ],
        ),
        migrations.CreateModel(
            name="Source",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("name", models.CharField(max_length=32, unique=True)),
                ("created_at", models.DateTimeField(default=approvals.clock.now)),
            ],
        ),
        migrations.CreateModel(
            name="TallyMark",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("last_call", models.BigIntegerField(default=0)),
                ("last_event", models.BigIntegerField(default=0)),
            ],
        ),
        migrations.CreateModel(
            name="Verification",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("requested_at", models.DateTimeField(null=True)),
                ("started_at", models.DateTimeField(null=True)),
                ("report", approvals.models.fields.ExactJsonField(null=True)),
            ],
        ),
        migrations.CreateModel(
            name="Person",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("password", models.CharField(max_length=128, verbose_name="password")),
                ("last_login", models.DateTimeField(blank=True, null=True, verbose_name="last login")),
                ("email", models.EmailField(max_length=254, unique=True, verbose_name="email")),
                ("name", models.CharField(blank=True, max_length=100, verbose_name="name")),
                (
                    "level",
                    models.CharField(
                        choices=[("admin", "Admin"), ("auditor", "Auditor"), ("approver", "Approver")],
                        default="approver",
                        max_length=10,
                        verbose_name="access",
                    ),
                ),
                ("is_active", models.BooleanField(default=True)),
                ("language", models.CharField(blank=True, max_length=10, verbose_name="language")),
                ("time_zone", models.CharField(blank=True, max_length=64, verbose_name="time zone")),
                ("created_at", models.DateTimeField(default=approvals.clock.now)),
                ("sign_in_version", models.PositiveIntegerField(default=0)),
            ],
            options={
                "constraints": [
                    models.CheckConstraint(
                        condition=models.Q(("email", django.db.models.functions.text.Lower("email"))),
                        name="email_in_lower_case",
                    )
                ],
            },
        ),
        migrations.CreateModel(
            name="Advice",
            fields=[
                ("key", models.CharField(max_length=80, primary_key=True, serialize=False)),
                ("weight", models.BigIntegerField(db_index=True)),
                ("finding", approvals.models.fields.ExactJsonField()),
                (
                    "agent",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="+", to="approvals.agent"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Ask",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("told", models.BooleanField(default=True)),
                ("created_at", models.DateTimeField(default=approvals.clock.now)),
                (
                    "person",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="asks", to=settings.AUTH_USER_MODEL
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Hold",
            fields=[
                (
                    "call",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="hold",
                        serialize=False,
                        to="approvals.call",
                    ),
                ),
                ("group", models.CharField(blank=True, max_length=64)),
                ("tool_fingerprint", models.CharField(max_length=64)),
                ("version", models.PositiveIntegerField(default=1)),
                ("notes", approvals.models.fields.ExactJsonField(default=list)),
                ("actions", models.TextField()),
                ("asked_at", models.DateTimeField()),
                ("expires_at", models.DateTimeField()),
                ("escalations", models.PositiveSmallIntegerField(default=0)),
                ("reminded", models.BooleanField(default=False)),
                ("check_at", models.DateTimeField(db_index=True, null=True)),
                ("checked_revision", models.BigIntegerField(default=0)),
                ("decided_at", models.DateTimeField(db_index=True, null=True)),
                ("comment", models.TextField(blank=True)),
                ("use_by", models.DateTimeField(null=True)),
                ("used_at", models.DateTimeField(db_index=True, null=True)),
            ],
        ),
        migrations.CreateModel(
            name="CallAlias",
            fields=[
                ("key", models.UUIDField(primary_key=True, serialize=False)),
                ("digest", models.UUIDField()),
                ("binding", models.BooleanField()),
                (
                    "call",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="approvals.call",
                        to_field="uuid",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="DecisionTally",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("start", models.BigIntegerField()),
                ("count", models.BigIntegerField()),
                ("agent_id", models.BigIntegerField()),
                ("decision", models.TextField()),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(fields=("agent_id", "start", "decision"), name="one_decision_tally")
                ],
            },
        ),
        migrations.CreateModel(
            name="Dismissal",
            fields=[
                ("key", models.CharField(max_length=80, primary_key=True, serialize=False)),
                ("created_at", models.DateTimeField(default=approvals.clock.now)),
                (
                    "agent",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="+", to="approvals.agent"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Event",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("created_at", models.DateTimeField(db_index=True, default=approvals.clock.now)),
                ("actor", models.TextField()),
                ("kind", models.TextField()),
                ("subject", models.TextField(blank=True)),
                ("detail", approvals.models.fields.ExactJsonField(default=dict)),
                (
                    "call",
                    models.ForeignKey(
                        db_constraint=False,
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="events",
                        to="approvals.call",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Invitation",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("digest", models.CharField(max_length=64, unique=True)),
                (
                    "level",
                    models.CharField(
                        choices=[("admin", "Admin"), ("auditor", "Auditor"), ("approver", "Approver")], max_length=10
                    ),
                ),
                ("invited_by", models.TextField()),
                ("expires_at", models.DateTimeField()),
                (
                    "person",
                    models.OneToOneField(
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="invitation",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Key",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("prefix", models.CharField(max_length=16, unique=True)),
                ("digest", models.CharField(max_length=64, unique=True)),
                ("created_at", models.DateTimeField(default=approvals.clock.now)),
                ("expires_at", models.DateTimeField(blank=True, null=True)),
                ("revoked_at", models.DateTimeField(blank=True, null=True)),
                ("last_used_at", models.DateTimeField(blank=True, null=True)),
                (
                    "agent",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="keys", to="approvals.agent"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Link",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("digest", models.CharField(max_length=64, unique=True)),
                (
                    "ask",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="links", to="approvals.ask"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="NameTally",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("start", models.BigIntegerField()),
                ("count", models.BigIntegerField()),
                ("agent_id", models.BigIntegerField()),
                ("source", models.TextField()),
                ("name", models.TextField()),
                ("last", models.BigIntegerField()),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(fields=("start", "agent_id", "source", "name"), name="one_name_tally")
                ],
            },
        ),
        migrations.CreateModel(
            name="PolicyState",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("revision", models.BigIntegerField(default=0)),
                ("stopped", models.BooleanField(default=False)),
            ],
            options={
                "constraints": [models.CheckConstraint(condition=models.Q(("id", 1)), name="one_policy_state")],
            },
        ),
        migrations.CreateModel(
            name="Upstream",
            fields=[
                (
                    "source",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="upstream",
                        serialize=False,
                        to="approvals.source",
                    ),
                ),
                ("spec", approvals.models.fields.EncryptedJsonField()),
                ("checked_at", models.DateTimeField(null=True)),
                ("listed_at", models.DateTimeField(null=True)),
                ("error", models.TextField(blank=True)),
                ("due_at", models.DateTimeField(default=approvals.clock.now)),
            ],
        ),
        migrations.CreateModel(
            name="Target",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("kind", models.CharField(choices=[("chat", "Chat"), ("webhook", "Webhook")], max_length=10)),
                ("name", models.CharField(max_length=64, unique=True)),
                ("service", models.TextField()),
                ("credentials", approvals.models.fields.EncryptedJsonField()),
                ("language", models.CharField(blank=True, max_length=10)),
                ("time_zone", models.CharField(blank=True, max_length=64)),
                ("created_at", models.DateTimeField(default=approvals.clock.now)),
                (
                    "group",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="targets",
                        to="approvals.group",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Tool",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("name", models.CharField(max_length=200)),
                (
                    "state",
                    models.CharField(
                        choices=[
                            ("unreviewed", "Unreviewed"),
                            ("reviewed", "Reviewed"),
                            ("changed", "Changed"),
                            ("removed", "Removed"),
                            ("broken", "Broken"),
                        ],
                        default="unreviewed",
                        max_length=10,
                    ),
                ),
                ("definition", models.TextField()),
                ("meaning", models.CharField(max_length=64)),
                ("problem", models.TextField(blank=True)),
                ("suggestion", approvals.models.fields.ExactJsonField(default=dict)),
                ("tokens", models.PositiveIntegerField(default=0)),
                ("removed", models.BooleanField(default=False)),
                ("from_policy_file", models.BooleanField(default=False)),
                ("accepted_definition", models.TextField(blank=True)),
                ("accepted_meaning", models.CharField(blank=True, max_length=64)),
                ("spec", approvals.models.fields.ExactJsonField(default=dict)),
                ("updated_at", models.DateTimeField(default=approvals.clock.now)),
                (
                    "source",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="tools", to="approvals.source"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="KeptResult",
            fields=[
                ("uuid", models.UUIDField(primary_key=True, serialize=False)),
                ("text", approvals.models.fields.EncryptedJsonField()),
                ("expires_at", models.DateTimeField(db_index=True)),
                (
                    "agent",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="approvals.agent",
                    ),
                ),
                (
                    "tool",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="approvals.tool",
                    ),
                ),
            ],
        ),
        migrations.AddField(
            model_name="call",
            name="tool",
            field=models.ForeignKey(
                db_constraint=False,
                db_index=False,
                null=True,
                on_delete=django.db.models.deletion.DO_NOTHING,
                related_name="calls",
                to="approvals.tool",
            ),
        ),
        migrations.CreateModel(
            name="ToolTally",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("start", models.BigIntegerField()),
                ("count", models.BigIntegerField()),
                ("span", models.IntegerField()),
                ("decision", models.TextField()),
                ("tool_id", models.BigIntegerField()),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(fields=("decision", "span", "start", "tool_id"), name="one_tool_tally")
                ],
            },
        ),
        migrations.CreateModel(
            name="UseTally",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("start", models.BigIntegerField()),
                ("count", models.BigIntegerField()),
                ("agent_id", models.BigIntegerField()),
                ("tool_id", models.BigIntegerField()),
                ("actions", models.TextField()),
                ("reason", models.TextField()),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(
                        fields=("agent_id", "start", "tool_id", "actions", "reason"), name="one_use_tally"
                    )
                ],
            },
        ),
        migrations.CreateModel(
            name="WaitTally",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("start", models.BigIntegerField()),
                ("count", models.BigIntegerField()),
                ("span", models.IntegerField()),
                ("seconds", models.BigIntegerField()),
            ],
            options={
                "constraints": [models.UniqueConstraint(fields=("span", "start", "seconds"), name="one_wait_tally")],
            },
        ),
        migrations.CreateModel(
            name="Vote",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("version", models.PositiveIntegerField()),
                ("approve", models.BooleanField()),
                ("comment", models.TextField(blank=True)),
                ("signed_in", models.BooleanField(default=False)),
                ("edited", models.BooleanField(default=False)),
                (
                    "grant_scope",
                    models.CharField(blank=True, choices=[("call", "Call"), ("tool", "Tool")], max_length=4),
                ),
                ("grant_length", models.DurationField(null=True)),
                ("created_at", models.DateTimeField(default=approvals.clock.now)),
                (
                    "person",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="votes", to=settings.AUTH_USER_MODEL
                    ),
                ),
                (
                    "hold",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="votes", to="approvals.hold"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Grant",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("actions", models.TextField()),
                ("fingerprint", models.TextField(blank=True)),
                ("terms", models.CharField(max_length=64)),
                ("votes", approvals.models.fields.ExactJsonField()),
                ("created_at", models.DateTimeField(default=approvals.clock.now)),
                ("expires_at", models.DateTimeField(db_index=True)),
                ("ended_at", models.DateTimeField(null=True)),
                (
                    "agent",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="grants", to="approvals.agent"
                    ),
                ),
                (
                    "tool",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="grants", to="approvals.tool"
                    ),
                ),
                (
                    "hold",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE, related_name="grant", to="approvals.hold"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Delivery",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("uuid", models.UUIDField(default=uuid.uuid4)),
                (
                    "kind",
                    models.CharField(
                        choices=[
                            ("ask", "Ask"),
                            ("reminder", "Reminder"),
                            ("escalation", "Escalation"),
                            ("held", "Held"),
                            ("decided", "Decided"),
                            ("expired", "Expired"),
                            ("test", "Test"),
                        ],
                        max_length=20,
                    ),
                ),
                ("payload", models.TextField(blank=True)),
                ("created_at", models.DateTimeField(default=approvals.clock.now)),
                ("due_at", models.DateTimeField(db_index=True, default=approvals.clock.now, null=True)),
                ("lease", models.UUIDField(null=True)),
                ("gathered", models.BooleanField(default=False)),
                ("attempts", models.PositiveIntegerField(default=0)),
                ("sent_at", models.DateTimeField(null=True)),
                ("error", models.TextField(blank=True)),
                ("dismissed", models.BooleanField(default=False)),
                (
                    "ask",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="deliveries",
                        to="approvals.ask",
                    ),
                ),
                (
                    "person",
                    models.ForeignKey(
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="deliveries",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "target",
                    models.ForeignKey(
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="deliveries",
                        to="approvals.target",
                    ),
                ),
                (
                    "hold",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="deliveries",
                        to="approvals.hold",
                    ),
                ),
            ],
        ),
        migrations.AddField(
            model_name="ask",
            name="hold",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE, related_name="asks", to="approvals.hold"
            ),
        ),
        migrations.AddConstraint(
            model_name="tool",
            constraint=models.UniqueConstraint(fields=("source", "name"), name="one_tool_per_name"),
        ),
        migrations.AddIndex(
            model_name="call",
            index=models.Index(fields=["created_at"], name="calls_by_time"),
        ),
        migrations.AddIndex(
            model_name="call",
            index=models.Index(fields=["agent", "created_at"], name="calls_by_agent"),
        ),
        migrations.AddIndex(
            model_name="call",
            index=models.Index(fields=["tool", "created_at"], name="calls_by_tool"),
        ),
        migrations.AddIndex(
            model_name="call",
            index=models.Index(
                condition=models.Q(("watch_until__isnull", False)),
                fields=["fingerprint", "watch_until"],
                name="watched_calls",
            ),
        ),
        migrations.AddConstraint(
            model_name="call",
            constraint=models.UniqueConstraint(
                condition=models.Q(("status__in", ("pending", "approved"))),
                fields=("agent", "fingerprint", "tool"),
                name="one_open_request",
            ),
        ),
        migrations.AddConstraint(
            model_name="vote",
            constraint=models.UniqueConstraint(fields=("hold", "person", "version"), name="one_vote_each"),
        ),
        migrations.AddIndex(
            model_name="delivery",
            index=models.Index(fields=["person", "sent_at"], name="deliveries_by_person"),
        ),
        migrations.AddIndex(
            model_name="delivery",
            index=models.Index(fields=["target", "sent_at"], name="deliveries_by_target"),
        ),
        migrations.AddIndex(
            model_name="delivery",
            index=models.Index(
                condition=models.Q(("dismissed", False), ("error__gt", ""), ("sent_at__isnull", True)),
                fields=["created_at"],
                name="failing_deliveries",
            ),
        ),
        migrations.AddConstraint(
            model_name="ask",
            constraint=models.UniqueConstraint(fields=("hold", "person"), name="one_ask_each"),
        ),
    ]
