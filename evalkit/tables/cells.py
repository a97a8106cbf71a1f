"""Checks and conversions of single columns, with messages that name the row."""

import math
import re
import unicodedata
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from evalkit.errors import InputError
from evalkit.tables.reading import per_value
from evalkit.tables.schema import listing
from evalkit.tables.sheets import row_name

_MISSING = {
    *("", "-", "–", "—", ".", "?", "na", "n/a", "n.a.", "<na>", "nan", "null", "none"),
    *("#n/a", "#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!"),  # as a workbook's error cells read
}
_NUMBER = r"[+-]?(?:\d+(?:[.,]\d+)?|\.\d+)(?:e[+-]?\d+)?"
_SPELLINGS = [
    re.compile(pattern.replace("NUMBER", f"(?P<number>{_NUMBER})"))
    for pattern in (
        r"NUMBER",
        r"NUMBER\s*(?P<out_of>%)",
        r"NUMBER\s*\(?(?:/|out of)\s*(?P<out_of>\d+)\)?",  # 4/5
        r"NUMBER\s*[-–—:=.)(]\s*(?P<label>[^\W\d].*)",  # 4 - Good
        r"NUMBER\s+(?P<label>[^\W\d]\D*)",  # 4 stars, but not "3 or 4"
        r"(?P<label>[^\W\d]\D*)\(NUMBER\)",  # Good (4)
    )
]
_THOUSANDS_OR_DECIMALS = re.compile(r"[+-]?[1-9]\d{0,2},\d{3}")
_WITH_THOUSANDS = re.compile(r"[1-9]\d{0,2}([,.' ]\d{3})+")
# A spreadsheet turns 4/5 into 4-May or 5-Apr, by country.
_DATE = re.compile(r"\d+[-. ]+(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)\b[-. \d]*")


class Cell(NamedTuple):
    number: float  # NaN if the cell says "no value", and infinity if it holds no one number
    label: str = ""  # the words beside the number, or in its place
    out_of: str = ""  # "5" for 4/5, and "%" for a percentage


def plain_text(text: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", text).lower().replace("−", "-").replace("’", "'").split())


def parse_cell(text: str) -> Cell:
    plain = plain_text(text)
    if plain in _MISSING:
        return Cell(math.nan)
    if not _DATE.fullmatch(plain):
        for spelling in _SPELLINGS:
            if (match := spelling.fullmatch(plain)) and not _THOUSANDS_OR_DECIMALS.fullmatch(match["number"]):
                parts = match.groupdict()
                label = parts.get("label", "").strip(" ()")
                return Cell(float(parts["number"].replace(",", ".")), label, parts.get("out_of", ""))
    return Cell(math.inf, plain)


def parse_number(text: str) -> float:
    """The number in a cell; NaN if the cell says "no value", and infinity if it cannot be read."""
    cell = parse_cell(text)
    return math.inf if cell.out_of == "%" else cell.number


def parse_numbers(cells: pd.Series) -> pd.Series:
    return per_value(cells, parse_number, "float64")


def numbers(cells: pd.Series, column: str, file: str, remedy: str = "Write it as a plain number.") -> pd.Series:
    values = parse_numbers(cells)
    if (unreadable := np.isinf(values.to_numpy())).any():
        refuse(cells[unreadable], file, f"{column} {{}} cannot be read as one number", remedy)
    return values


def without_thousands_marks(counts: pd.Series) -> pd.Series:
    """Among whole numbers, 1,293 and 1.293 are 1293. A column that is written with decimals stays as it is."""
    texts = set(counts.unique()) - {""}
    grouped = {text for text in texts if _WITH_THOUSANDS.fullmatch(plain_text(text))}
    has_decimals = any(re.search(r"\d[.,]\d", text) for text in texts - grouped)
    if not grouped or has_decimals or all(text.endswith((".000", ",000")) for text in texts):
        return counts
    return per_value(counts, lambda text: re.sub(r"\D", "", text) if text in grouped else text)


def stars(cells: pd.Series, column: str, file: str) -> pd.Series:
    values = numbers(cells, column, file)
    stray = cells[values.notna() & ~values.isin(range(1, 6))]
    refuse(stray, file, f"{column} {{}} is not 1 to 5 stars", "Correct it, or remove the row if it is a total.")
    return values.astype("Int64")


def refuse(offending: pd.Series, file: str, problem: str, remedy: str) -> None:
    """Stop at the first of these cells, if there are any. `{}` in `problem` stands for its value."""
    if not offending.empty:
        value = repr(listing([offending.iloc[0]]))
        raise InputError(
            f"{file}, row {row_name(offending.index[0])}: {problem.replace('{}', value)} "
            f"(rows affected: {offending.index.nunique():,}). {remedy}"
        )


def require_filled(frame: pd.DataFrame, columns: Sequence[str], file: str) -> None:
    for column in columns:
        remedy = "Fill it in, or remove the row if it holds totals, units or notes."
        if (is_empty := frame[column].array == "").any():
            refuse(frame[column][is_empty], file, f"{column} is empty", remedy)


def rows_of(cells: pd.Series | pd.DataFrame) -> str:
    rows = cells.index.unique().sort_values()
    return f"row {row_name(rows[0])}" if len(rows) == 1 else f"rows {listing(map(row_name, rows), 5)}"


def _spelling_key(value: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", value).casefold().split()).removesuffix(".").removesuffix(".0")


def lookalikes(cells: pd.Series) -> list[list[str]]:
    """Groups of values that differ only in letter case, width, spacing, or a final "." or ".0"; commonest first."""
    values = pd.Series(cells.array.unique(), dtype="str")
    is_own_key = values.str.fullmatch("[a-z0-9_/-]*")
    keys = pd.concat([values[is_own_key], values[~is_own_key].map(_spelling_key).astype("str")])
    if keys.is_unique:
        return []
    groups: dict[str, list[str]] = {}
    for value in cells.value_counts().index:
        groups.setdefault(_spelling_key(value), []).append(value)
    return [spellings for spellings in groups.values() if len(spellings) > 1]


def note_lookalikes(frame: pd.DataFrame, column: str, file: str) -> list[str]:
    """For ids that stay as typed, 7 beside 7.0 can only be pointed out."""
    alike = lookalikes(frame[column])
    if not alike:
        return []
    return [
        f"{file}: the {column} ids {listing(map(repr, alike[0]))} look alike and count as different {column}s "
        f"(such cases: {len(alike):,})."
    ]


def merge_spellings(frame: pd.DataFrame, column: str, within: Sequence[str], file: str) -> list[str]:
    """Give lookalike names one spelling, unless they meet on the same `within`, which proves them distinct."""
    groups = lookalikes(frame[column])
    if not groups:
        return []
    commonest = {spelling: spellings[0] for spellings in groups for spelling in spellings}
    used = frame.loc[frame[column].isin(commonest).to_numpy(), [*within, column]].drop_duplicates()
    used[column] = used[column].map(commonest)
    distinct = set(used[column][used.duplicated().to_numpy()])
    if len(distinct) > max(1, len(groups) / 10):  # letter case matters to these ids, as it does in base 64
        return []
    merged = {other: first for first, *others in groups if first not in distinct for other in others}
    if not merged:
        return []
    changed = frame[column][frame[column].isin(merged).to_numpy()]
    frame[column] = per_value(frame[column], lambda value: merged.get(value, value))
    changes = [f"{listing([other])} was read as {listing([first])}" for other, first in merged.items()]
    more = f", and so for {len(changes) - 3:,} more" if len(changes) > 3 else ""
    return [f"{file}, {rows_of(changed)}: {column} {', '.join(changes[:3])}{more}."]
