"""The few things that SQLite and PostgreSQL spell differently."""

from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from functools import reduce
from itertools import product
from operator import or_
from typing import TYPE_CHECKING, Any, TypeVar

from django.apps.registry import Apps
from django.db import connection, models
from django.db.backends.base.base import BaseDatabaseWrapper
from django.db.backends.base.schema import BaseDatabaseSchemaEditor
from django.db.models.sql.compiler import SQLCompiler

Row = TypeVar("Row", bound=models.Model)

_CONDITIONS_A_QUERY = 200
_PAIRS = ["".join(pair) for pair in product("0123456789abcdefghijklmnopqrstuv", repeat=2)]
"""Ten bits in base 32."""
_ADD = "INSERT INTO store_fts (rowid, terms) VALUES (new.run_id, new.terms);"
_REMOVE = (
    "INSERT INTO store_fts (store_fts, rowid, terms) VALUES ('delete', old.run_id, old.terms);"
)
_INDEX = {
    "sqlite": [
        """CREATE VIRTUAL TABLE IF NOT EXISTS store_fts
           USING fts5(terms, content='', detail=none, columnsize=0, tokenize=ascii)""",
        f"CREATE TRIGGER store_fts_add AFTER INSERT ON store_entry BEGIN {_ADD} END",
        f"CREATE TRIGGER store_fts_remove AFTER DELETE ON store_entry BEGIN {_REMOVE} END",
        f"CREATE TRIGGER store_fts_change AFTER UPDATE ON store_entry BEGIN {_REMOVE} {_ADD} END",
    ],
    "postgresql": [
        """CREATE INDEX IF NOT EXISTS entry_terms ON store_entry USING gin (terms)
           WITH (gin_pending_list_limit = 256)"""
    ],
}
_MATCH = {
    # The plus keeps SQLite walking the runs in order, so that a common word needs no sort.
    "sqlite": "+{} IN (SELECT rowid FROM store_fts WHERE store_fts MATCH %s)",
    "postgresql": "{} IN (SELECT run_id FROM store_entry WHERE terms @> %s::int8[])",
}

if TYPE_CHECKING:
    _Field = models.Field[Collection[int], list[int]]
else:
    _Field = models.Field


def _spell(terms: Collection[int], vendor: str) -> str:
    if vendor == "sqlite":
        p = _PAIRS
        return " ".join(
            [p[t >> 30] + p[t >> 20 & 1023] + p[t >> 10 & 1023] + p[t & 1023] for t in terms]
        )
    return "{" + ",".join(map(str, terms)) + "}"


class TermsField(_Field):
    """A set of 40-bit integers: an array on PostgreSQL, and words for FTS5 on SQLite."""

    def db_type(self, connection: BaseDatabaseWrapper) -> str:
        return "text" if connection.vendor == "sqlite" else "int8[]"

    def get_db_prep_value(
        self, value: Any, connection: BaseDatabaseWrapper, prepared: bool = False
    ) -> str:
        return _spell(value, connection.vendor)

    def from_db_value(self, value: str | list[int], *_: Any) -> list[int]:
        return [int(word, 32) for word in value.split()] if isinstance(value, str) else value


def create_index(_: Apps, editor: BaseDatabaseSchemaEditor) -> None:
    """The migration step that indexes `Entry.terms`."""
    for statement in _INDEX[editor.connection.vendor]:
        editor.execute(statement)


class HasTerms(models.Func):
    """A condition on `Run`: its entry has every one of the terms."""

    def __init__(self, terms: Collection[int]) -> None:
        super().__init__("serial", output_field=models.BooleanField())
        self.terms = terms

    def as_sql(
        self, compiler: SQLCompiler, connection: BaseDatabaseWrapper, *_: Any, **__: Any
    ) -> tuple[str, tuple[str]]:
        serial, vendor = compiler.compile(self.get_source_expressions()[0])[0], connection.vendor
        return _MATCH[vendor].format(serial), (_spell(self.terms, vendor),)


def with_any(runs: models.QuerySet[Row], phrases: Iterable[Collection[int]]) -> set[Row]:
    """The runs whose entry has every term of at least one of the phrases."""
    conditions = [models.Q(HasTerms(terms)) for terms in phrases if terms]
    return {run for some in any_of(conditions) for run in runs.filter(some)}


def any_of(conditions: list[models.Q]) -> Iterator[models.Q]:
    """The conditions joined by OR, in as many parts as SQLite needs: a query for each."""
    for start in range(0, len(conditions), _CONDITIONS_A_QUERY):
        yield reduce(or_, conditions[start : start + _CONDITIONS_A_QUERY])


def lock_table(model: type[models.Model]) -> None:
    """Wait for the transactions that have read a table. On SQLite, beginning one has done so."""
    if connection.vendor == "postgresql":
        with connection.cursor() as cursor:
            cursor.execute(f"LOCK TABLE {connection.ops.quote_name(model._meta.db_table)}")


@contextmanager
def one_moment() -> Iterator[None]:
    """Read the database as it is now. On SQLite, `atomic` would take the write lock meanwhile."""
    with connection.cursor() as cursor:
        sqlite = connection.vendor == "sqlite"
        cursor.execute("BEGIN" if sqlite else "BEGIN ISOLATION LEVEL REPEATABLE READ")
        try:
            yield
        finally:
            cursor.execute("ROLLBACK")


def compact_index() -> None:
    """FTS5 deletes an entry by noting its terms again. Only a merge drops them from the file."""
    if connection.vendor == "sqlite":
        with connection.cursor() as cursor:
            cursor.execute("INSERT INTO store_fts (store_fts) VALUES ('optimize')")


def scrub() -> None:
    """Move deletions from SQLite's log into the database file, where they overwrite the rows."""
    if connection.vendor == "sqlite" and not connection.in_atomic_block:
        with connection.cursor() as cursor:
            cursor.execute("PRAGMA wal_checkpoint(TRUNCATE)")
