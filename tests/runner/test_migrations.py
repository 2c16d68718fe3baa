from pathlib import Path

import pytest
from django.core.management import call_command
from django.db import connection
from django.db.migrations.loader import MigrationLoader

from tracer.runner import orders, saved_stacks
from tracer.runner.orders import Entry, Stack

BEFORE = ("runner", "0002_vetting")


@pytest.mark.django_db(transaction=True)
def test_stacks_that_were_saved_in_the_clear_are_sealed():
    call_command("migrate", *BEFORE, verbosity=0)
    earlier = MigrationLoader(connection).project_state(BEFORE).apps.get_model("runner.SavedStack")
    entries = (Entry("greet", "greet", {"text": 'Dear "Quillon"\n\ud83d'}),)
    saved = [Stack("agent", entries, name="polite", version=number) for number in (1, 2)]
    rows = [
        earlier.objects.create(name="polite", version=s.version, body=orders.dump(s), author="ana")
        for s in saved
    ]

    call_command("migrate", verbosity=0)

    assert [
        (each.stack, each.author, each.created) for each in saved_stacks.versions("polite")
    ] == [(stack, "ana", row.created) for stack, row in zip(saved, rows, strict=True)][::-1]
    assert [each.stack for each in saved_stacks.latest()] == saved[1:]
    assert earlier._meta.db_table not in connection.introspection.table_names()
    if connection.vendor == "sqlite":
        file = Path(connection.settings_dict["NAME"])
        assert all(b"Quillon" not in f.read_bytes() for f in file.parent.glob(f"{file.name}*"))
