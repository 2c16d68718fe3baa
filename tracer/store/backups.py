"""Copies every table to one file and back. Either database restores what the other wrote.

Rows stay sealed, so a backup is of no use without the master key, which it does not hold.
"""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any

import msgspec
import zstandard
from django.core.management import call_command
from django.core.management.color import no_style
from django.db import connection, models, transaction
from django.db.migrations.executor import MigrationExecutor

from tracer.errors import ConflictError, InvalidError
from tracer.store import dialect, keys
from tracer.store.access.models import LogEntry
from tracer.store.models import Thread

_MAGIC = b"Tracer backup 1\n"
_ROWS = 100
_FRAME = 8


def back_up(path: Path) -> int:
    """Write the database as it is at one moment, while it stays in use. Returns the row count."""
    if path.exists():
        raise ConflictError(f"{path} exists already.")
    partial = path.with_name(path.name + ".partial")
    try:
        with open(partial, "wb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
            file.write(_MAGIC)
            count = _write_tables(file)
            file.flush()
            os.fsync(file.fileno())
        partial.rename(path)
    finally:
        partial.unlink(missing_ok=True)
    return count


def restore(path: Path, *, replace: bool = False) -> int:
    """Fill the database from a backup, all or nothing. Returns the row count."""
    with path.open("rb") as file:
        if file.read(len(_MAGIC)) != _MAGIC:
            raise InvalidError(f"{path} is not a Tracer backup.")
        records = _records(file)
        applied = [tuple(each) for each in next(records)]
        executor = MigrationExecutor(connection)
        if unknown := set(applied) - set(executor.loader.graph.nodes):
            raise InvalidError(f"The backup is from a later Tracer: it has {min(unknown)}.")
        if _in_use() and not replace:
            raise ConflictError("This database is in use. Pass --replace to discard what it holds.")
        if set(executor.loader.applied_migrations) - set(applied):
            raise ConflictError(
                "The backup is from an earlier Tracer. Restore into a new database."
            )
        executor.migrate(list({app: (app, name) for app, name in sorted(applied)}.values()))
        with transaction.atomic():
            count = _read_tables(records, _tables())
            keys.check()
    call_command("migrate", verbosity=0)
    return count


def _in_use() -> bool:
    present = connection.introspection.table_names()
    return any(
        model._meta.db_table in present and model.objects.exists() for model in (Thread, LogEntry)
    )


def _tables() -> dict[str, type[models.Model]]:
    """The models as the applied migrations left them, which may be older than the code."""
    loader = MigrationExecutor(connection).loader
    apps = loader.project_state(list(loader.applied_migrations)).apps
    return {model._meta.db_table: model for model in apps.get_models(include_auto_created=True)}


def _write_tables(file: IO[bytes]) -> int:
    count, tables = 0, _tables()
    if not tables:
        raise ConflictError("The database is empty. Is TRACER_DATA or TRACER_DATABASE_URL right?")
    with dialect.one_moment():
        _write(file, list(MigrationExecutor(connection).loader.applied_migrations))
        for table, model in tables.items():
            for rows in _pages(model):
                _write(file, [table, rows])
                count += len(rows)
        _write(file, None)
    return count


def _pages(model: type[models.Model]) -> Iterator[list[dict[str, Any]]]:
    rows = model._base_manager.order_by("pk").values()
    page = list(rows[:_ROWS])
    while page:
        yield page
        page = list(rows.filter(pk__gt=page[-1][model._meta.pk.attname])[:_ROWS])


def _read_tables(records: Iterator[Any], tables: dict[str, type[models.Model]]) -> int:
    count, quote = 0, connection.ops.quote_name
    connection.ops.execute_sql_flush(connection.ops.sql_flush(no_style(), list(tables)))
    with connection.cursor() as cursor:
        for table, rows in iter(records.__next__, None):
            # Plain SQL, since saving a model would stamp it with the present time.
            fields = tables[table]._meta.concrete_fields
            columns = ", ".join(quote(str(field.column)) for field in fields)
            places = ", ".join(["%s"] * len(fields))
            cursor.executemany(
                f"INSERT INTO {quote(table)} ({columns}) VALUES ({places})",
                [[f.get_db_prep_save(row[f.attname], connection) for f in fields] for row in rows],
            )
            count += len(rows)
        for statement in connection.ops.sequence_reset_sql(no_style(), list(tables.values())):
            cursor.execute(statement)
    return count


def _write(file: IO[bytes], record: Any) -> None:
    data = zstandard.ZstdCompressor(level=1, write_checksum=True).compress(
        msgspec.msgpack.encode(record)
    )
    file.write(len(data).to_bytes(_FRAME) + data)


def _records(file: IO[bytes]) -> Iterator[Any]:
    """The records in turn. The last is None, so a file that ends before it was cut short."""
    left = os.fstat(file.fileno()).st_size
    while True:
        try:
            size = min(left, int.from_bytes(file.read(_FRAME)))
            yield msgspec.msgpack.decode(zstandard.decompress(file.read(size)))
        except (zstandard.ZstdError, msgspec.DecodeError):
            raise InvalidError("The backup is damaged or incomplete.") from None
