"""Plain SQL for the queries behind every rating page and for large imports, where the ORM took most of the time."""

import json
from collections.abc import Iterator, Sequence
from functools import cache
from typing import Any, TypeVar

from django.db import connections, models
from django.db.models.base import ModelState

M = TypeVar("M", bound=models.Model)
T = TypeVar("T")

_BATCH = 500  # rows or ids in one statement, within every database's limit on parameters


def query(sql: str, *values: object) -> list[tuple[Any, ...]]:
    """On the driver's own cursor. Django's takes longer than most of these queries, and prepares none on Postgres."""
    database = connections["default"]
    if database.connection is None:
        database.ensure_connection()
    with database.wrap_database_errors:
        if database.vendor == "sqlite":
            return list(database.connection.execute(sql.replace("%s", "?"), values))
        import psycopg

        with psycopg.Cursor(database.connection) as cursor:
            cursor.execute(sql, values)
            return list(cursor.fetchall()) if cursor.description else []


def exists(rows: str, *values: object) -> bool:
    """`rows` is what follows FROM."""
    return bool(query(f"SELECT 1 FROM {rows} LIMIT 1", *values))


def batches(things: Sequence[T]) -> Iterator[Sequence[T]]:
    return (things[start : start + _BATCH] for start in range(0, len(things), _BATCH))


def select(model: type[M], where: str, *values: object) -> list[M]:
    found = query(f"SELECT {columns(model)} FROM {model._meta.db_table} WHERE {where}", *values)
    return [instance(model, row) for row in found]


@cache
def columns(model: type[models.Model]) -> str:
    return ", ".join(f'{model._meta.db_table}."{name}"' for name in _fields(model))


def instance(model: type[M], row: Sequence[Any]) -> M:
    """From the cells of `columns(model)`."""
    found = model.__new__(model)  # without the constructor's signals and defaults, which cost more than the query
    for (name, is_json), cell in zip(_fields(model).items(), row, strict=True):
        found.__dict__[name] = json.loads(cell) if is_json and cell else cell
    found._state = ModelState()
    found._state.adding, found._state.db = False, "default"
    return found


def update(row: models.Model, *names: str) -> None:
    changes = ", ".join(f'"{name}" = %s' for name in names)
    query(f"UPDATE {row._meta.db_table} SET {changes} WHERE id = %s", *_cells(row, names), row.pk)


def insert(rows: Sequence[models.Model]) -> None:
    """Rows of one model, which get their ids in this order."""
    for batch in batches(rows):
        model = type(batch[0])
        names = tuple(name for name in _fields(model) if name != "id")
        quoted, marks = ", ".join(f'"{name}"' for name in names), f"({', '.join(['%s'] * len(names))})"
        ids = query(
            f"INSERT INTO {model._meta.db_table} ({quoted}) VALUES {', '.join([marks] * len(batch))} RETURNING id",
            *(cell for row in batch for cell in _cells(row, names)),
        )
        for row, (pk,) in zip(batch, sorted(ids), strict=True):
            row.pk, row._state.adding, row._state.db = pk, False, "default"


@cache
def _fields(model: type[models.Model]) -> dict[str, bool]:
    """Each column, and whether it holds JSON."""
    return {field.attname: isinstance(field, models.JSONField) for field in model._meta.concrete_fields}


def _cells(row: models.Model, names: tuple[str, ...]) -> list[object]:
    is_json = _fields(type(row))
    cells = ((getattr(row, name), is_json[name]) for name in names)
    return [json.dumps(cell) if encode and cell is not None else cell for cell, encode in cells]
