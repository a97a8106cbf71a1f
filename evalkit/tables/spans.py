"""Marked errors, as MQM and ESA collect them: one row for each output and rater, with its spans and their penalty."""

import json
import math
import re
from collections.abc import Collection, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from evalkit.errors import InputError
from evalkit.tables import answer_types, cells, direction, shapes
from evalkit.tables.penalties import SEVERITY_WEIGHTS, penalty
from evalkit.tables.platforms.nested import parse_nested
from evalkit.tables.reading import Table, join_ids, per_value
from evalkit.tables.repeats import combined_codes
from evalkit.tables.schema import heading_key, listing

Span = dict[str, Any]

CRITERION = "penalty"
OUTPUT_NAMES = ("output", "target", "translation", "hypothesis", "mt", "tgt")

_NAMES = {
    "severity": ("severity", "errorseverity"),
    "category": ("category", "errortype", "errorcategory"),
    "start": ("start", "spanstart", "startoffset", "starti"),
    "end": ("end", "spanend", "endoffset", "endi"),
    "spans": ("spans", "errorspans", "esaspans", "mqmspans"),
    "output": OUTPUT_NAMES,
    "length": ("length",),
}
_CLEAN = {"noerror", "noerrors", "none", "ok", ""}
_HIDDEN_TEST = "hotwtest"  # in WMT's files, a planted error that tests the rater
_MARK = re.compile(r"</?v>")
_OF_A_RATING = ("item", "system", "rater", "criterion", "round", "study", "wave", "excluded")


def column_for(table: Table, role: str, mapped: Collection[str]) -> str | None:
    if role in mapped:
        return role if role in table.frame else None
    return table.find(*_NAMES[role])


def has_row_per_error(table: Table, mapped: Collection[str]) -> bool:
    if not (severity := column_for(table, "severity", mapped)):
        return False
    severities = set(map(heading_key, table.frame[severity].unique()))
    if "severity" in mapped or "score" in mapped:
        return "severity" in mapped
    are_known = bool(severities & {*SEVERITY_WEIGHTS, "noerror"})
    if not are_known and ("score" in table.frame or any(map(str.isdigit, severities))):  # a criterion of that name
        return False
    one_rating = [name for name in _OF_A_RATING if name in table.frame]
    has_category = bool(column_for(table, "category", mapped))
    recurs = bool(one_rating) and table.frame.duplicated(one_rating).any()
    if column_for(table, "start", mapped) or (has_category and recurs):
        return True
    return are_known and "score" not in table.frame and (has_category or bool(severities & {"noerror", "none"}))


def from_errors(table: Table, ours: Sequence[str], mapped: Collection[str]) -> tuple[pd.DataFrame, list[str]]:
    """A file with a row for each error, and one for each output that has none."""
    own = {role: table.frame[name] for role in _NAMES if (name := column_for(table, role, mapped))}
    frame = shapes.from_rows(table, [name for name in ours if name not in ("score", "scale_min", "scale_max")])
    _add_segments(frame, table, mapped)
    if absent := [name for name in ("item", "system", "rater") if name not in frame]:
        table.require(*absent)
    severities = per_value(own["severity"], heading_key)
    known = severities.isin([*SEVERITY_WEIGHTS, *_CLEAN, _HIDDEN_TEST])
    remedy = (
        f"Write one of: {listing(SEVERITY_WEIGHTS)}; or no-error for an output with none. If the rows are not errors, "
        "give --column severity=none."
    )
    cells.refuse(own["severity"][~known], table.name, "severity {} has no weight", remedy)
    categories = own.get("category", pd.Series("", index=frame.index, dtype="str"))
    is_error = severities.isin(SEVERITY_WEIGHTS) & (per_value(categories, heading_key) != "noerror")
    unrated = (severities == "") & ~per_value(categories, heading_key).isin(_CLEAN)
    cells.refuse(categories[unrated], table.name, "the error {} has no severity", remedy)

    starts, ends, notes = _offsets(table, own, is_error.to_numpy())
    if "output" in own:
        frame["output"] = per_value(own["output"], lambda text: _MARK.sub("", text))
    if "length" in own:
        frame["length"] = own["length"]
    # WMT's files have rows that only carry metadata.
    holds_rating = np.asarray(((severities != "") | (frame["rater"] != "")) & (severities != _HIDDEN_TEST))
    rating = combined_codes(frame, [name for name in _OF_A_RATING if name in frame])
    found: dict[int, list[Span]] = {}
    marks = zip(rating.tolist(), starts.tolist(), ends.tolist(), severities, categories, is_error, strict=True)
    for code, start, end, severity, category, counts in marks:
        if counts:
            found.setdefault(code, []).append(_span(start, end, severity, category))
    frame, rating = frame[holds_rating], rating[holds_rating]
    _refuse_two_outputs(frame, rating, table.name)
    first = ~pd.Index(rating).duplicated()
    lists = [found.get(code, []) for code in rating[first].tolist()]
    frame = frame[first].assign(**{shapes.SOURCE_COLUMN: table.frame.columns.get_loc(own["severity"].name)})
    if all(lists):
        _refuse_unlisted(frame, table.name)
    if "score" in table.frame:
        notes.append(
            f"{table.name} has a row for each error, so {table.heading('score')} is not read. To analyse it instead, "
            f"give --column score={table.heading('score')}."
        )
    return _as_penalties(frame, lists), notes


def _add_segments(frame: pd.DataFrame, table: Table, mapped: Collection[str]) -> None:
    """In WMT's files `doc` is the document, and `doc_id` numbers the segments within it."""
    if "item" in mapped:
        return
    document, inner, overall = table.find("doc"), table.find("docid", "docsegid"), table.find("segid", "globalsegid")
    parts = [table.frame[name] for name in (document, inner, overall) if name]
    if not overall and not (document and inner):
        return
    if "item" not in frame or "item" in (inner, overall):
        joined = join_ids(parts)
        frame["item"] = parts[-1] if parts[-1].nunique() == joined.nunique() else joined
        if document and "group" not in frame and "group" not in mapped:
            frame["group"] = table.frame[document]


def _offsets(
    table: Table, own: Mapping[str, pd.Series], is_error: np.ndarray
) -> tuple[np.ndarray, np.ndarray, list[str]]:
    """Where each error starts and ends, or NaN; and notes."""
    starts = ends = np.full(len(table.frame), math.nan)
    if "start" not in own or "end" not in own:
        if "output" in own:
            starts = per_value(own["output"], lambda text: _marked(text)[0], "float64").to_numpy()
            ends = per_value(own["output"], lambda text: _marked(text)[1], "float64").to_numpy()
        return starts, ends, []
    starts, ends = (_positions(own[end], end, table.name) for end in ("start", "end"))
    placed = is_error & (starts >= 0) & (ends >= 0)
    starts, ends = np.where(placed, starts, math.nan), np.where(placed, ends, math.nan)
    lengths = np.full(len(starts), math.inf)
    if "output" in own:
        lengths = own["output"].str.len().to_numpy()
    elif "length" in own:
        lengths = cells.parse_numbers(cells.without_thousands_marks(own["length"])).fillna(math.inf).to_numpy()
    wrong = placed & ((ends < starts) | (starts % 1 != 0) | (ends % 1 != 0))
    if "output" in own:  # a length may count words
        wrong |= placed & (ends > lengths)
    remedy = "Count start and end in characters of the output, from 0."
    cells.refuse(own["end"][wrong], table.name, "a span that ends at {} is not within its output", remedy)
    if (ends == starts).any() and not (ends == lengths).any():
        note = f"{table.name}: some spans end where they start, so end was read as the last character marked."
        return starts, ends + 1, [note]
    return starts, ends, []


def _positions(offsets: pd.Series, column: str, file: str) -> np.ndarray:
    given = offsets.mask(offsets.str.lower() == "missing", "")
    return np.asarray(cells.numbers(cells.without_thousands_marks(given), column, file))


def _marked(text: str) -> tuple[float, float]:
    start, end = text.find("<v>"), text.rfind("</v>")
    return (start, len(_MARK.sub("", text[:end]))) if 0 <= start < end else (math.nan, math.nan)


def _span(start: float, end: float, severity: str, category: str) -> Span:
    if math.isnan(start):
        return {"start": None, "end": None, "severity": severity, "category": category or None}
    return {"start": int(start), "end": int(end), "severity": severity, "category": category or None}


def _refuse_two_outputs(frame: pd.DataFrame, rating: np.ndarray, file: str) -> None:
    if "output" not in frame:
        return
    texts = pd.DataFrame(
        {"rating": rating, "text": per_value(frame["output"], lambda text: "".join(text.split())).array}
    )
    other = (texts.duplicated("rating") & ~texts.duplicated()).to_numpy()
    if other.mean() > 0.02:  # published files have a few texts that differ by a stray character
        remedy = "If an item's id takes two columns, give --column item=A+B."
        cells.refuse(frame["item"][other], file, "item {} has two texts from one system", remedy)


def _refuse_unlisted(frame: pd.DataFrame, file: str) -> None:
    """If only errors are listed, an output with no row may be flawless or may never have been rated."""
    listed = frame.drop_duplicates(["item", "system"])
    if (absent := listed["item"].nunique() * listed["system"].nunique() - len(listed)) > 0:
        raise InputError(
            f"{file} lists only errors, so {absent:,} outputs that have no row may be flawless or unrated. Add a row "
            "with the severity no-error for each output in which a rater found none."
        )


def _as_penalties(frame: pd.DataFrame, lists: Sequence[Sequence[Span]]) -> pd.DataFrame:
    frame = frame.assign(
        spans=pd.array([json.dumps(spans, ensure_ascii=False) for spans in lists], dtype="str"),
        score=pd.array([f"{penalty(spans):.15g}" for spans in lists], dtype="str"),
        answer_type=answer_types.SPANS,
        direction=direction.LOWER,
    )
    return frame if "criterion" in frame else frame.assign(criterion=CRITERION)


def column_of_lists(table: Table, mapped: Collection[str]) -> str | None:
    """A column with all of an output's spans in each cell."""
    name = column_for(table, "spans", mapped)
    if name and "spans" not in mapped and not table.frame[name].str.contains(r"(?s)^\[.*severity").any():
        return None
    return name


def from_lists(table: Table, column: str, ours: Sequence[str], mapped: Collection[str]) -> pd.DataFrame:
    """ESA asks for a score beside the spans, and these are two criteria."""
    frame = shapes.from_rows(table, ours)
    for role in ("output", "length"):
        if name := column_for(table, role, mapped):
            frame[role] = table.frame[name]
    given = np.asarray(table.frame[column] != "")
    lists = parse_lists(table.frame[column][given], table.name)
    marked = frame[given].assign(**{shapes.SOURCE_COLUMN: table.frame.columns.get_loc(column)})
    marked = _as_penalties(marked, lists).assign(**{end: "" for end in ("scale_min", "scale_max") if end in frame})
    if "score" not in frame:
        return marked
    if np.allclose(cells.parse_numbers(frame["score"][given]).abs(), cells.parse_numbers(marked["score"])):
        return marked
    if "criterion" in frame:
        marked["criterion"] += f" {CRITERION}"
    scored = frame.assign(criterion=frame.get("criterion", "score"), direction=frame.get("direction", ""))
    return pd.concat([scored.assign(spans="", answer_type=""), marked])


def parse_lists(column: pd.Series, file: str) -> list[list[Span]]:
    codes, texts = column.array.factorize()
    parsed = [_parse_list(text) for text in texts.tolist()]
    unreadable = np.array([spans is None for spans in parsed], dtype=bool)[codes]
    remedy = (
        'Write a JSON list such as [{"start": 0, "end": 4, "severity": "minor"}], or [] for no errors. Severities '
        f"are {listing(SEVERITY_WEIGHTS)}."
    )
    cells.refuse(column[unreadable], file, "the spans {} cannot be read", remedy)
    return [parsed[code] or [] for code in codes]


def _parse_list(text: str) -> list[Span] | None:
    marks = parse_nested(text)
    if not isinstance(marks, list) or not all(isinstance(mark, dict) for mark in marks):
        return None
    spans = []
    for mark in marks:
        severity = heading_key(str(mark.get("severity")))
        start, end = (cells.parse_number(str(mark.get(name, mark.get(f"{name}_i")))) for name in ("start", "end"))
        if not (0 <= start < math.inf and 0 <= end < math.inf):  # Appraise writes "missing" for an omission
            start = end = math.nan
        if severity not in SEVERITY_WEIGHTS or end < start:
            return None
        category = mark.get("category", mark.get("error_type")) or ""
        category = "/".join(map(str, category)) if isinstance(category, list) else str(category)
        spans.append(_span(start, end + ("end_i" in mark), severity, category))  # Appraise's end is the last character
    return spans


def check_spans(frame: pd.DataFrame, file: str) -> pd.DataFrame:
    """For a table that names its types. A row without a score gets its penalty."""
    marked = np.asarray(frame["answer_type"].str.lower() == answer_types.SPANS)
    if "spans" not in frame or not (given := marked & np.asarray(frame["spans"] != "")).any():
        return frame
    lists = parse_lists(frame["spans"][given], file)
    computed = _as_penalties(frame[given], lists)
    texts, numbers = frame["spans"].to_numpy(copy=True), frame["score"].to_numpy(copy=True)
    # Spans in our own form stay as they were written.
    is_ours = per_value(frame["spans"][given], _is_our_form, "bool").to_numpy()
    texts[given] = np.where(is_ours, texts[given], computed["spans"])
    numbers[given] = np.where(numbers[given] == "", computed["score"], numbers[given])
    return frame.assign(spans=pd.array(texts, dtype="str"), score=pd.array(numbers, dtype="str"))


def _is_our_form(text: str) -> bool:
    try:
        marks = json.loads(text)
    except ValueError:
        return False
    ends = [mark.get(name, "") for mark in marks for name in ("start", "end")]
    has_numbers = all(end is None or (isinstance(end, int) and end >= 0) for end in ends)
    return has_numbers and all(mark["severity"] in SEVERITY_WEIGHTS for mark in marks)
