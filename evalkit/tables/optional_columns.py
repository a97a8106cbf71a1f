"""The optional columns of ratings. A user's own column may have the same name as one, so its values decide."""

import math
from collections.abc import Callable, Collection

import pandas as pd

from evalkit.tables import cells, rounds
from evalkit.tables.answer_types import ANSWER_TYPES
from evalkit.tables.direction import is_direction_column
from evalkit.tables.reading import Table, per_value
from evalkit.tables.schema import listing

RATER_KINDS = ("human", "simulated", "model", "rule")  # a rule ties identical outputs, which nobody is asked about

_FEW_NOTES = 3
_CAVEAT_SHARE = 0.1
_FEW_LABELS = 11
_MANY_ROUNDS = 20


def _holds_only(*values: str) -> Callable[[pd.Series], bool]:
    return lambda column: {value.lower() for value in column.unique()} <= {"", *values}


def _holds_numbers(column: pd.Series) -> bool:
    return bool((cells.parse_numbers(column) != math.inf).mean() > 0.5)


def _holds_ids(column: pd.Series) -> bool:
    """Not a few labels or scores, such as "acceptable" and "unacceptable"."""
    distinct = column.nunique()
    return bool(distinct > _FEW_LABELS or distinct > len(column) / 3)


def _holds_round_numbers(column: pd.Series) -> bool:
    numbers = cells.parse_numbers(column.drop_duplicates()).dropna()
    return bool(numbers.between(0, 999).all() and (numbers % 1 == 0).all())


_IS_OURS: dict[str, Callable[[pd.Series], bool]] = {
    "judgement": _holds_ids,
    "position": _holds_numbers,
    "seconds": _holds_numbers,
    "wave": _holds_numbers,
    "design": _holds_only("fixed", "adaptive"),
    "question": lambda column: bool(column.str.startswith('{"format"').any()),
    "direction": is_direction_column,
    "answer_type": _holds_only(*ANSWER_TYPES),
    "round": _holds_round_numbers,
    "study": rounds.is_study_column,
    "failed": _holds_only("yes"),
}


def foreign_columns(table: Table, mapped: Collection[str], exported: bool) -> list[str]:
    """The columns that bear a name of ours and hold something else."""
    frame = table.frame
    trusted = {*mapped, "judgement", "study"} if exported else set(mapped)  # a spreadsheet may garble a study's id
    foreign = [
        name for name, is_ours in _IS_OURS.items() if name in frame and name not in trusted and not is_ours(frame[name])
    ]
    was_read_before = {"criterion", "excluded"} <= set(table.headings)
    may_count_trials = "round" in frame and "round" not in (*mapped, *foreign) and not was_read_before
    if may_count_trials and frame["round"].nunique() > _MANY_ROUNDS:
        foreign.append("round")
    return foreign


def typed_extras(frame: pd.DataFrame, file: str, exported: bool) -> tuple[pd.DataFrame, list[str]]:
    notes = []
    if "length" in frame:
        frame["length"] = cells.without_thousands_marks(frame["length"])
    for column in ("position", "seconds", "wave", "length"):
        if column in frame:
            values = cells.parse_numbers(frame[column])
            if not (unreadable := values[values == math.inf]).empty:
                notes.append(f"{file}, {cells.rows_of(unreadable)}: {column} is not a plain number and is ignored.")
            frame[column] = values.where(values != math.inf)
    for column in ("design", "answer_type", "failed"):
        if column in frame:
            frame[column] = per_value(frame[column], str.lower)
    if "answer_type" in frame:
        frame["answer_type"] = _one_type_each(frame, file)
    if "failed" in frame and not exported and not (failed := frame["failed"][frame["failed"] != ""]).empty:
        notes.append(
            f"{file}, {cells.rows_of(failed)}: failed is yes, which marks a score that stands in for a missing output. "
            "If it means something else, give --column failed=none."
        )
    if "rater_kind" in frame:
        kinds = per_value(frame["rater_kind"], lambda kind: cells.plain_text(kind).removesuffix(".") or "human")
        remedy = f"Write one of: {listing(RATER_KINDS)}. If it means something else, give --column rater_kind=none."
        cells.refuse(frame["rater_kind"][~kinds.isin(RATER_KINDS)], file, "rater_kind {} is not known", remedy)
        frame["rater_kind"] = kinds
    return _remarks_to_comments(frame) if "note" in frame and not exported else frame, notes


def _one_type_each(frame: pd.DataFrame, file: str) -> pd.Series:
    """A row that names no type, as a model judge's may, has that of its criterion."""
    typed = frame[["criterion", "answer_type"]].drop_duplicates().query("answer_type != ''")
    remedy = f"Write one of: {listing(ANSWER_TYPES)}."
    cells.refuse(typed["answer_type"][~typed["answer_type"].isin(ANSWER_TYPES)], file, "type {} is not known", remedy)
    second = typed["answer_type"][typed.duplicated("criterion").to_numpy()]
    cells.refuse(second, file, "answer_type {} differs within a criterion", "Give each type a criterion of its own.")
    types = dict(typed.itertuples(index=False))
    return per_value(frame["criterion"], lambda name: types.get(name, ""))


def _remarks_to_comments(frame: pd.DataFrame) -> pd.DataFrame:
    """A note is a caveat for the top of the report, unless it is a remark on a few rows."""
    counts = frame["note"][frame["note"] != ""].value_counts()
    fewest = 1 if len(counts) <= _FEW_NOTES else 2
    caveats = counts.index[(counts >= fewest) & (counts >= _CAVEAT_SHARE * len(frame))]
    if len(caveats) == len(counts):
        return frame
    is_caveat = frame["note"].isin(caveats)
    comments = (frame.get("comment", "") + "\n" + frame["note"].mask(is_caveat, "")).str.strip()
    return frame.assign(comment=comments, note=frame["note"].where(is_caveat, ""))
