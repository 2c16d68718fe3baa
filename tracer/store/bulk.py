"""Writes many rows with one short statement. `bulk_create` takes longer to spell its own."""

from collections.abc import Sequence
from functools import cache
from operator import attrgetter
from typing import Any

from django.db import DEFAULT_DB_ALIAS, connections, models

_AS_THEY_ARE = (
    *(models.BinaryField, models.BooleanField, models.CharField, models.FloatField),
    *(models.ForeignKey, models.IntegerField, models.TextField),
)


def insert(rows: Sequence[models.Model], *, if_absent: bool = False) -> int:
    """Returns how many went in. A row does not learn an id that the database gave it."""
    return _write(rows, "ON CONFLICT DO NOTHING" if if_absent else "")


def upsert(
    rows: Sequence[models.Model], key: Sequence[str] = (), revised: Sequence[str] = ()
) -> None:
    """Insert rows, or overwrite the `revised` columns (all) of those with the same `key` (id)."""
    if rows:
        fields = _fields(type(rows[0]))
        key = key or [each.column for each in fields if each.primary_key]
        revised = revised or [each.column for each in fields if not each.unique]
        changes = ", ".join(f'"{column}" = excluded."{column}"' for column in revised)
        _write(rows, f"ON CONFLICT ({_listed(key)}) DO UPDATE SET {changes}")


def _write(rows: Sequence[models.Model], on_conflict: str) -> int:
    if not rows:
        return 0
    connection, model = connections[DEFAULT_DB_ALIAS], type(rows[0])
    fields = _fields(model)
    read = attrgetter(*[each.attname for each in fields])
    values = [list(read(row)) for row in rows]
    for place, field in enumerate(fields):
        if not isinstance(field, _AS_THEY_ARE):
            for each in values:
                each[place] = field.get_db_prep_save(each[place], connection)
    columns, places = _listed([each.column for each in fields]), ", ".join(["%s"] * len(fields))
    with connection.cursor() as cursor:
        statement = f"INSERT INTO {model._meta.db_table} ({columns}) VALUES ({places})"
        cursor.executemany(f"{statement} {on_conflict}", values)
        for row in rows:
            row._state.adding, row._state.db = False, DEFAULT_DB_ALIAS
        return int(cursor.rowcount)


@cache
def _fields(model: type[models.Model]) -> list[Any]:
    return [each for each in model._meta.concrete_fields if each is not model._meta.auto_field]


def _listed(columns: Sequence[str]) -> str:
    return ", ".join(f'"{column}"' for column in columns)
