"""Seals saved stacks and the workers' catalogues.

Their tables are dropped and not altered, since PostgreSQL would keep the old text in their files.
"""

from collections.abc import Callable
from typing import Any

import django.utils.timezone
from django.apps.registry import Apps
from django.db import migrations, models, transaction
from django.db.backends.base.schema import BaseDatabaseSchemaEditor

from tracer.store import dialect, sealing


def seal_stacks(apps: Apps, _: BaseDatabaseSchemaEditor) -> None:
    _copy(apps, "SavedStack", "StackVersion", sealing.seal_text)
    transaction.on_commit(dialect.scrub)


def unseal_stacks(apps: Apps, _: BaseDatabaseSchemaEditor) -> None:
    _copy(apps, "StackVersion", "SavedStack", sealing.unseal_text)


def _copy(apps: Apps, source: str, target: str, convert: Callable[[None, Any], Any]) -> None:
    rows = apps.get_model("runner", source).objects.order_by("id")
    for row in rows.values("name", "version", "body", "author", "created"):
        apps.get_model("runner", target).objects.create(
            **row | {"body": convert(None, row["body"])}
        )


class Migration(migrations.Migration):
    dependencies = [("runner", "0002_vetting"), ("store", "0001_initial")]

    operations = [
        migrations.CreateModel(
            name="StackVersion",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.CharField(max_length=200)),
                ("version", models.PositiveIntegerField()),
                ("body", models.BinaryField()),
                ("author", models.CharField(max_length=200)),
                ("created", models.DateTimeField(default=django.utils.timezone.now)),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(fields=("name", "version"), name="one_stack_version")
                ]
            },
        ),
        migrations.RunPython(seal_stacks, unseal_stacks),
        migrations.DeleteModel(name="SavedStack"),
        # A worker that finds no row of its own publishes its catalogue again.
        migrations.DeleteModel(name="Worker"),
        migrations.CreateModel(
            name="Worker",
            fields=[
                ("name", models.CharField(max_length=255, primary_key=True, serialize=False)),
                ("catalog", models.BinaryField()),
                ("published", models.DateTimeField(default=django.utils.timezone.now)),
                ("heartbeat", models.DateTimeField(default=django.utils.timezone.now)),
                ("retired", models.BooleanField(default=False)),
            ],
        ),
    ]
