"""JSON: a list of records, JSON Lines, or an object of columns."""

import json
import re
from collections.abc import Iterator
from typing import Any

import polars as pl

from linewise.core.errors import DataError
from linewise.data.frames.stored import level_text
from linewise.data.pieces.query import QueryTable
from linewise.data.pieces.raw_table import HeldTable, RawTable, check_width
from linewise.data.readers.choosing import chosen_name
from linewise.data.readers.encoding import decoding_errors, text_encoding
from linewise.data.readers.files import HELD_BYTES, Request, refuse_sheet
from linewise.data.readers.values import value_table

# A JSON document is parsed whole, and takes several times its size in memory.
MOST_BYTES = 128 * 2**20
MOST_CELLS = 20_000_000

# Half of a surrogate pair, as where an emoji was cut short. Escaped backslashes and whole pairs are passed over.
_HALF_PAIR = re.compile(r"\\\\|\\ud[89ab]\w\w\\ud[c-f]\w\w|(\\ud[89a-f]\w\w)", re.IGNORECASE)

JsonColumns = dict[str, list[Any]]


def read(request: Request) -> RawTable:
    """The file's table. The fields of nested objects are columns named ``outer.inner``."""
    file = request.file
    if not file.is_within(HELD_BYTES) and _is_lines(file.read(2**20)) and file.packer in (None, "gzip"):
        refuse_sheet(request)
        return QueryTable(file.name, _flat_query(file.name, pl.scan_ndjson(file.path, infer_schema_length=None)))
    if not file.is_within(MOST_BYTES):
        raise DataError(f"{file.name} is JSON of more than {MOST_BYTES >> 20} MB, the limit. Save it as JSON Lines.")
    data = file.read(MOST_BYTES)
    encoding, notices = text_encoding(file.name, data, request.options, request.wanted)
    with decoding_errors(file.name, encoding):
        text = data.decode(encoding).removeprefix("\ufeff")
    if "\\ud" in text or "\\uD" in text:
        text = _HALF_PAIR.sub(lambda found: "\\ufffd" if found[1] else found[0], text)
    try:
        documents = list(_documents(text))
        found = dict(_tables(file.name, documents[0] if len(documents) == 1 else documents))
    except (ValueError, RecursionError) as error:
        raise DataError(f"{file.name} is not valid JSON: {error}. Correct it, or save it again.") from error
    if not found:
        raise DataError(f'{file.name} holds no table. Save it as records, such as [{{"x": 1, "y": 2}}, ...].')
    # Where no names decide, the largest table is the data.
    by_size = sorted(found, key=lambda key: sum(map(len, found[key].values())), reverse=True)
    key, choice = chosen_name({key: found[key] for key in by_size}, "table", request)
    table = value_table(file.name, [name.strip() for name in found[key]], list(found[key].values()), request.options)
    table.notices, table.sheets, table.sheet = notices + choice, list(found), key
    if key == "data" and len(documents) == 1:
        _apply_schema(table, documents[0].get("schema"))
    return table


def _apply_schema(table: HeldTable, schema: Any) -> None:
    """Take the index and the categories from the Table Schema that pandas writes with ``orient="table"``."""
    match schema:
        case {"pandas_version": _, "fields": list(fields)}:
            table.index_columns = [name for name in table.columns if name in (schema.get("primaryKey") or ())]
        case _:
            return
    for field in fields:
        match field:
            case {"name": str(name), "constraints": {"enum": list(categories)}} if name in table.columns:
                place = table.columns.index(name)
                texts = [None if value is None else level_text(value) for value in table.cells[place]]
                levels = dict.fromkeys([*map(level_text, categories), *filter(None, texts)])
                table.cells[place] = pl.Series(values=texts, dtype=pl.Enum(list(levels)))


def _is_lines(start: bytes) -> bool:
    first, _, rest = start.lstrip().partition(b"\n")
    return first.startswith(b"{") and first.rstrip().endswith(b"}") and rest.lstrip().startswith(b"{")


def _flat_query(name: str, query: pl.LazyFrame) -> pl.LazyFrame:
    table = QueryTable(name, query)
    nested = [column for place, column in enumerate(table.columns) if table.dtype(place) == pl.Struct]
    return _flat_query(name, query.unnest(nested, separator=".")) if nested else query


def _documents(text: str) -> Iterator[Any]:
    decoder, position = json.JSONDecoder(object_pairs_hook=_object), 0
    while True:
        while text[position : position + 1].isspace():
            position += 1
        if position == len(text):
            return
        document, position = decoder.raw_decode(text, position)
        yield document


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(fields := dict(pairs)) < len(pairs):
        keys = [key for key, _ in pairs]
        raise ValueError(f"an object has two fields named {next(k for k in fields if keys.count(k) > 1)}")
    return fields


def _tables(name: str, value: Any, key: str = "") -> Iterator[tuple[str, JsonColumns]]:
    """The tables in a document, by the keys that lead to them."""
    if isinstance(value, list):
        if value and all(isinstance(record, dict) for record in value):
            yield key, _columns(name, [dict(_fields(record)) for record in value])
    elif isinstance(value, dict) and value:
        parts = list(value.values())
        if isinstance(value.get("columns"), list) and _are_rows(value.get("data"), len(value["columns"])):
            names = list(map(str, value["columns"]))
            yield from _tables(name, [_object(list(zip(names, row, strict=True))) for row in value["data"]])
        elif isinstance(parts[0], list) and _are_rows(parts, len(parts[0])) and _are_cells(parts[0]):
            yield key, value
        elif all(isinstance(p, dict) and p.keys() == parts[0].keys() and _are_cells(p.values()) for p in parts):
            if all(map(str.isdecimal, value)):
                yield key, _columns(name, parts)
            else:
                yield key, {column: [cells[row] for row in parts[0]] for column, cells in value.items()}
        elif not key and _are_cells(parts):
            yield key, _columns(name, [value])
        else:
            for inner, part in value.items():
                yield from _tables(name, part, f"{key}.{inner}" if key else inner)


def _are_rows(rows: Any, width: int) -> bool:
    return isinstance(rows, list) and all(isinstance(row, list) and len(row) == width for row in rows)


def _are_cells(values: Any) -> bool:
    return not any(isinstance(value, dict | list) for value in values)


def _fields(record: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in record.items():
        if isinstance(value, dict):
            yield from _fields(value, f"{prefix}{key}.")
        else:
            yield prefix + key, value


def _columns(name: str, records: list[dict[str, Any]]) -> JsonColumns:
    keys = dict.fromkeys(key for record in records for key in record)
    check_width(name, len(keys))
    if len(keys) * len(records) > MOST_CELLS:
        raise DataError(f"{name} has more than {MOST_CELLS:,} cells, the limit for JSON. Save it as CSV or Parquet.")
    return {key: [record.get(key) for record in records] for key in keys}
