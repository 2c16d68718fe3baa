"""Writes many rows with one statement. `bulk_create` takes longer to spell it than to run it."""

from collections.abc import Sequence
from functools import cache
from itertools import chain
from operator import attrgetter
from typing import Any

from django.db import DEFAULT_DB_ALIAS, connections, models

_MOST_VALUES = 999
"""What any SQLite takes in a statement."""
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
    head = f"INSERT INTO {model._meta.db_table} ({_listed([each.column for each in fields])})"
    one, step, count = f"({','.join(['%s'] * len(fields))})", _MOST_VALUES // len(fields), 0
    with connection.cursor() as cursor:
        for some in (values[start : start + step] for start in range(0, len(rows), step)):
            statement = f"{head} VALUES {','.join([one] * len(some))} {on_conflict}"
            cursor.execute(statement, list(chain(*some)))
            count += cursor.rowcount
    for row in rows:
        row._state.adding, row._state.db = False, DEFAULT_DB_ALIAS
    return count


@cache
def _fields(model: type[models.Model]) -> list[Any]:
    return [each for each in model._meta.concrete_fields if each is not model._meta.auto_field]


def _listed(columns: Sequence[str]) -> str:
    return ", ".join(f'"{column}"' for column in columns)
