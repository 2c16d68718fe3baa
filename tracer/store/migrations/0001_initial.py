import django.db.models.deletion
import django.utils.timezone
from django.db import migrations, models

import tracer.store.dialect
import tracer.store.models


class Migration(migrations.Migration):
    initial = True

    dependencies = []

    operations = [
        migrations.CreateModel(
            name="Code",
            fields=[
                ("digest", models.CharField(max_length=32, primary_key=True, serialize=False)),
                ("data", models.BinaryField()),
            ],
        ),
        migrations.CreateModel(
            name="Run",
            fields=[
                (
                    "id",
                    models.CharField(
                        default=tracer.store.models.new_id,
                        max_length=32,
                        primary_key=True,
                        serialize=False,
                    ),
                ),
                (
                    "serial",
                    models.BigIntegerField(default=tracer.store.models.new_serial, unique=True),
                ),
                ("number", models.PositiveIntegerField()),
                ("agent", models.CharField(max_length=200)),
                ("replay", models.BooleanField(default=False)),
                ("stack_name", models.CharField(blank=True, max_length=200)),
                ("author", models.CharField(blank=True, max_length=200)),
                (
                    "status",
                    models.CharField(
                        choices=[
                            ("queued", "Queued"),
                            ("running", "Running"),
                            ("completed", "Completed"),
                            ("waiting", "Waiting"),
                            ("failed", "Failed"),
                            ("cancelled", "Cancelled"),
                            ("abandoned", "Abandoned"),
                            ("diverged", "Diverged"),
                            ("blocked", "Blocked"),
                        ],
                        default="queued",
                        max_length=16,
                    ),
                ),
                ("settled", models.BooleanField(default=False)),
                ("started", models.DateTimeField(default=django.utils.timezone.now)),
                ("updated", models.DateTimeField(default=django.utils.timezone.now)),
                ("events", models.PositiveIntegerField(default=0)),
                ("ended", models.BooleanField(default=False)),
                ("lacking", models.BinaryField(null=True)),
                ("dropped", models.PositiveIntegerField(default=0)),
                ("outcome", models.CharField(blank=True, max_length=32)),
                ("codes", models.TextField(blank=True)),
                ("duration_us", models.BigIntegerField(null=True)),
                ("cost", models.FloatField(null=True)),
                ("tallied", models.DateTimeField(null=True)),
                ("report", models.BinaryField(default=b"")),
                ("prompt", models.BinaryField(default=b"")),
                ("tags", models.BinaryField(default=b"")),
                ("stop_reason", models.BinaryField(default=b"")),
                ("stop_middleware", models.CharField(blank=True, max_length=200)),
            ],
        ),
        migrations.CreateModel(
            name="ErasedRun",
            fields=[
                ("id", models.CharField(max_length=32, primary_key=True, serialize=False)),
            ],
        ),
        migrations.CreateModel(
            name="Keyring",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("key", models.BinaryField()),
            ],
        ),
        migrations.CreateModel(
            name="Loss",
            fields=[
                ("batch", models.CharField(max_length=32, primary_key=True, serialize=False)),
                ("at", models.DateTimeField(default=django.utils.timezone.now)),
                ("dropped", models.PositiveIntegerField(default=0)),
                ("rejected", models.PositiveIntegerField(default=0)),
            ],
        ),
        migrations.CreateModel(
            name="Entry",
            fields=[
                (
                    "run",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        serialize=False,
                        to="store.run",
                        to_field="serial",
                    ),
                ),
                ("terms", tracer.store.dialect.TermsField()),
            ],
        ),
        migrations.CreateModel(
            name="Chunk",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("data", models.BinaryField()),
                (
                    "run",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="store.run",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Note",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("author", models.CharField(max_length=200)),
                ("created", models.DateTimeField(default=django.utils.timezone.now)),
                ("text", models.BinaryField()),
                (
                    "run",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="store.run",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Tally",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("hour", models.DateTimeField()),
                ("agent", models.CharField(max_length=200)),
                ("data", models.BinaryField(default=b"")),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(fields=("hour", "agent"), name="tally_of_hour")
                ],
            },
        ),
        migrations.CreateModel(
            name="Thread",
            fields=[
                (
                    "id",
                    models.CharField(
                        default=tracer.store.models.new_id,
                        max_length=32,
                        primary_key=True,
                        serialize=False,
                    ),
                ),
                ("agent", models.CharField(max_length=200)),
                ("family", models.CharField(db_index=True, max_length=32)),
                ("inherited", models.PositiveIntegerField(default=0)),
                ("mode", models.CharField(blank=True, max_length=16)),
                ("outside", models.BooleanField(default=False)),
                ("created", models.DateTimeField(default=django.utils.timezone.now)),
                ("updated", models.DateTimeField(db_index=True, default=django.utils.timezone.now)),
                ("length", models.PositiveIntegerField(default=0)),
                ("key", models.BinaryField()),
                ("last_pack", models.PositiveIntegerField(default=0)),
                ("merged_pack", models.PositiveIntegerField(default=0)),
                ("secrets", models.BinaryField(default=b"")),
                (
                    "origin",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="replays",
                        to="store.thread",
                    ),
                ),
            ],
        ),
        migrations.AddField(
            model_name="run",
            name="thread",
            field=models.ForeignKey(
                db_index=False,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="own_runs",
                to="store.thread",
            ),
        ),
        migrations.CreateModel(
            name="Pack",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("number", models.PositiveIntegerField()),
                ("data", models.BinaryField()),
                (
                    "thread",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="store.thread",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="LargeBlob",
            fields=[
                ("id", models.CharField(max_length=32, primary_key=True, serialize=False)),
                ("data", models.BinaryField()),
                (
                    "thread",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="store.thread",
                    ),
                ),
            ],
        ),
        migrations.AddIndex(
            model_name="run",
            index=models.Index(fields=["thread", "number"], name="run_in_thread"),
        ),
        migrations.AddIndex(
            model_name="run",
            index=models.Index(
                fields=[
                    "started",
                    "serial",
                    "replay",
                    "agent",
                    "status",
                    "outcome",
                    "stack_name",
                    "duration_us",
                    "cost",
                    "codes",
                ],
                name="run_list",
            ),
        ),
        migrations.AddIndex(
            model_name="run",
            index=models.Index(fields=["status", "started", "serial"], name="run_status"),
        ),
        migrations.AddConstraint(
            model_name="pack",
            constraint=models.UniqueConstraint(fields=("thread", "number"), name="pack_in_thread"),
        ),
        migrations.RunPython(
            code=tracer.store.dialect.create_index,
            reverse_code=migrations.RunPython.noop,
        ),
    ]
