"""The ratings table, from a file in any of the shapes that ratings come in."""

import hashlib
import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import pandas as pd

from evalkit.errors import InputError
from evalkit.tables import (
    best_worst,
    comparisons,
    direction,
    exclusions,
    optional_columns,
    pages,
    rounds,
    score_columns,
    shapes,
    sides,
    spans,
    subsets,
    unscored,
)
from evalkit.tables.headers import Layout
from evalkit.tables.outputs import GROUP_ALIASES, ITEM_ALIASES, SYSTEM_ALIASES
from evalkit.tables.platforms import appraise, argilla, label_studio, mturk, qualtrics
from evalkit.tables.ratings_checks import Declared, check_ratings
from evalkit.tables.reading import Source, Table, read_table
from evalkit.tables.repeats import KEY
from evalkit.tables.schema import NO_COLUMN, Schema, heading_key, listing
from evalkit.tables.sheets import row_name

_RATINGS = Schema(
    "ratings",
    {
        "item": ITEM_ALIASES,
        "system": SYSTEM_ALIASES,
        "rater": (
            *("rater_id", "worker_id", "worker", "annotator", "annotator_id", "participant", "participant_id"),
            *("labeller_id", "labeler_id", "evaluator", "prolific_pid"),
        ),
        "criterion": ("criteria", "dimension", "aspect"),
        "score": ("rating", "value"),
        "group": GROUP_ALIASES,
        "judgement": ("judgement_id", "judgment"),
        "position": (),
        "seconds": ("work_time_in_seconds", "lead_time"),
        "channel": (),
        "comment": ("comments",),
        "excluded": (),
        "rater_kind": (),
        "design": (),
        "wave": (),
        "question": (),
        "scale_min": (),
        "scale_max": (),
        "note": (),
        "direction": (),
        "answer_type": (),
        "round": (),
        "study": (),
        "failed": (),
    },
    essential=(*KEY, "score"),
    answers=("rater", "score", "seconds", "comment"),
    on_request={
        "system_a": ("model_a", "left"),
        "system_b": ("model_b", "right"),
        **dict.fromkeys(("winner", "best", "worst", "rank", "page"), ()),
        **dict.fromkeys(("spans", "severity", "category", "start", "end", "output", "length"), ()),
    },
    texts=lambda key: key in spans.OUTPUT_NAMES or bool(re.fullmatch(r"(output|response)[a-h\d]", key)),
)
_COLUMNS = list(_RATINGS.aliases)
# A file of plain scores may have columns of these names that mean something else.
_OF_SOME_TYPES = ["page", "spans", "output", "length"]
_COMPARISON_ADVICE = " Preferences need system_a, system_b and winner instead, and rankings need system and rank."
_SHAPE_ADVICE = " If the headings themselves name items, systems or raters, use --wide or --key."
_KEY_FILE = Schema(
    "key",
    {
        "column": ("id", "question"),
        **{name: _RATINGS.aliases[name] for name in ("item", "system", "criterion", "group", "direction")},
    },
    essential=("column", "item", "system"),
)


def read_ratings(
    source: Source,
    *,
    columns: Mapping[str, str | Sequence[str]] | None = None,
    scale: tuple[float, float] | None = None,
    wide: Mapping[str, str | Sequence[str]] | None = None,
    key: "Source | None" = None,
    keep: Collection[str] = (),
    missing: str | float | Collection[str | float] = (),
    sheet: str | Sequence[str] = (),
    header: bool | None = None,
    lower_is_better: Collection[str] = (),
    higher_is_better: Collection[str] = (),
    choices: Mapping[str, str] | None = None,
    ask_direction: bool = True,
    by: str | None = None,
    outputs: "Source | None" = None,
) -> pd.DataFrame:
    """Read a file or DataFrame of ratings as one row for each score.

    Args:
        source: A file's path, or a DataFrame.
        columns: Our column names and the file's, as in `{"rater": "WorkerId"}`. `"doc+segment"` makes one id of two
            columns, `"none"` ignores a column, and `{n}` stands for the number in `sys1, sys2`.
        scale: The lowest and highest score allowed.
        wide: Columns of scores whose headings are criteria, items, systems or raters, as in `{"item": "7-16"}`.
        key: A table that says which item and system each column of a survey rates.
        keep: Reasons for exclusion to overrule, such as "repeated". "first" accepts any number of repeats, and counts
            the first of each.
        missing: Numbers or words that stand for no answer, such as -99; or "fluency=99" for one criterion.
        sheet: The sheets to read, by name or pattern.
        header: False if the first row is data. None stops if it looks like data.
        lower_is_better: The criteria on which a lower score is better.
        higher_is_better: Those on which a higher one is, although their name or labels suggest otherwise.
        choices: What the answers to a comparison mean, as in `{"0": "a", "1": "b", "2": "tie"}`. "name" says that an
            answer is a system's name, and not a side's.
        ask_direction: False leaves a direction that is in doubt "undeclared", for a use that names no winner.
        by: A column to keep as `subset`, so that an analysis gives results for each of its values.
        outputs: The outputs table, whose columns may divide the ratings into subsets too.

    Returns:
        The ratings. Rows that should not count stay, with the reason in `excluded`. `attrs["warnings"]` says what was
        left out or assumed.
    """
    pairs = [(name.strip().lower(), value) for name, values in (columns or {}).items() for value in _each(values)]
    earlier = source.attrs if isinstance(source, pd.DataFrame) else {}
    declared = Declared(
        mapped={name for name, _ in pairs},
        scale=scale,
        keep=sorted({*_each(keep), *earlier.get("keep", ())}),
        missing=_each(missing),
        lower_is_better=_each(lower_is_better),
        higher_is_better=_each(higher_is_better),
        ask_direction=ask_direction,
        choices={str(value): _each(meaning)[-1] for value, meaning in (choices or {}).items()},
    )
    slots, mapped = _split_mapping(pairs)
    if len(wide or {}) + bool(slots) + (key is not None) > 1:
        raise InputError(f"A file has one shape: give --key, columns with {shapes.SLOT}, or --wide with one role.")
    in_key = {name: mapped.pop(name) for name in _KEY_FILE.aliases if key is not None and name in mapped}

    layout = Layout(_each(sheet), header, appraise.headings_for)
    table = read_table(source, _RATINGS, mapped, partial(_unpack, mapped=mapped), layout)
    shapes.refuse_two_row_header(table)
    exported = rounds.is_export(table.frame)
    table = _without_roles(table, optional_columns.foreign_columns(table, mapped, exported))
    labels = _key_labels(table, key, in_key) if key is not None else _wide_labels(table, wide or {})
    scored = set() if labels is None else set(labels.index)
    is_typed = {"answer_type", "system", "score"} <= set(table.frame)
    criteria = list(labels.index) if labels is not None and list(labels) == ["criterion"] else []
    sided = None if is_typed else sides.find_sides(table, slots, mapped, scored, criteria)

    ignored = {heading_key(name) for name, heading in mapped.items() if heading.lower() == NO_COLUMN}
    unnamed = [
        name
        for name, heading in zip(table.frame.columns, table.headings, strict=True)
        if name not in (*_COLUMNS, *mapped) and name not in scored and heading_key(heading) not in ignored
    ]
    table = _with_exclusions(table, unnamed, exported, declared.keep)
    divider = subsets.column_named(table, by)
    if sided:
        frame, notes = comparisons.from_sides(table, sided, declared)
    else:
        frame, notes = _reshape(table, slots, labels, [n for n in unnamed if n != divider], declared, is_typed)
    if not is_typed and pages.is_compared(frame).any():
        declared = replace(declared, lower_is_better=(), higher_is_better=())  # the ranks are places by now
    if key is not None or "item" in (wide or {}):
        frame, notes = _as_survey(frame[frame["score"] != ""] if key is not None else frame, table.name)
    replace(table, frame=frame).require("item", "system", "rater", advice=_SHAPE_ADVICE)
    if "criterion" not in frame:
        frame["criterion"] = "score"
    checked, without_scores, findings = check_ratings(frame, table, unnamed, declared, exported)
    frame = checked[[name for name in (*_COLUMNS, *_OF_SOME_TYPES) if name in checked]].reset_index(drop=True)
    frame.attrs = _attributes(frame, [*table.notes, *notes, *findings], earlier, declared)
    frame.attrs[unscored.ATTRIBUTE] = earlier.get(unscored.ATTRIBUTE, without_scores)
    spare = [name for name in unnamed if name not in frame and not (sided and name in sided.columns())]
    return subsets.with_subsets(frame, checked, table, spare, by, outputs, earlier)


def _each(values: str | float | Collection[str | float]) -> list[str]:
    if isinstance(values, Collection) and not isinstance(values, str):
        return [str(value) for value in values]
    return [str(values)]


def _split_mapping(pairs: Sequence[tuple[str, str]]) -> tuple[dict[str, list[str]], dict[str, str]]:
    """The patterns with `{n}` for each of our columns, and the plain headings."""
    slots: dict[str, list[str]] = {}
    mapped: dict[str, str] = {}
    for name, value in pairs:
        if shapes.SLOT in value:
            _RATINGS.check_column(name, value)
            slots.setdefault(name, []).append(value)
        elif name in mapped:
            raise InputError(
                "--column maps one column twice. For a column per criterion, use --wide criterion=COLUMN; "
                "for an id in two columns, --column item=A+B."
            )
        else:
            mapped[name] = value
    return slots, mapped


def _unpack(table: Table, mapped: Collection[str]) -> Table:
    table = appraise.unpack(mturk.unpack(table), mapped)
    if "rater" not in table.headings:  # else nested cells are only remarks beside ratings in our own shape
        table = label_studio.unpack(table)
        table = table if table.frame.empty else argilla.unpack(table)
    return table if table.frame.empty else best_worst.with_listed_systems(qualtrics.unpack(table))


def _without_roles(table: Table, names: Collection[str]) -> Table:
    """Such a column is then one of the user's own, and may be a criterion or part of an id."""
    if not names:
        return table
    places = {name: f"{name} (column {table.frame.columns.get_loc(name) + 1})" for name in names}
    return replace(table, frame=table.frame.rename(columns=places))


def _with_exclusions(table: Table, unnamed: Sequence[str], exported: bool, keep: Collection[str]) -> Table:
    reasons, notes = exclusions.exclusions(table, unnamed, keep)
    if not exported:
        notes += exclusions.note_marked_rows(table)
    headings = table.headings if "excluded" in table.frame else [*table.headings, ""]
    frame = table.frame.assign(excluded=reasons.array)
    return replace(table, frame=frame, headings=headings, notes=[*table.notes, *notes])


def _reshape(
    table: Table,
    slots: Mapping[str, Sequence[str]],
    labels: pd.DataFrame | None,
    unnamed: Sequence[str],
    declared: Declared,
    is_typed: bool,
) -> tuple[pd.DataFrame, list[str]]:
    """`is_typed` is true of a table in our own shape that names its types of answer."""
    if slots:
        patterns = [(name, pattern) for name, own in slots.items() for pattern in own]
        return shapes.from_slots(table, patterns, _COLUMNS), []
    if labels is not None:
        return shapes.from_headings(table, labels, _COLUMNS), []
    ours = [*_COLUMNS, *(name for name in _OF_SOME_TYPES if name in declared.mapped or is_typed)]
    if is_typed:
        return spans.check_spans(shapes.from_rows(table, ours), table.name), []
    if spans.has_row_per_error(table, declared.mapped):
        return spans.from_errors(table, ours, declared.mapped)
    if column := spans.column_of_lists(table, declared.mapped):
        return spans.from_lists(table, column, ours, declared.mapped), []
    if (ticked := best_worst.from_ticks(table, ours)) is not None:
        return ticked, []
    if column := comparisons.rank_column(table, unnamed, declared):
        return comparisons.from_ranks(table, column, ours, declared), []
    if "score" in table.frame:
        is_settled = "criterion" in table.frame or "score" in declared.mapped
        notes = [] if is_settled else score_columns.check_score_column(table, unnamed, declared.missing)
        return shapes.from_rows(table, ours), notes
    if "criterion" in table.frame:
        table.require("system", "score", advice=_COMPARISON_ADVICE if "system" not in table.frame else "")
    if "item" not in table.frame and not any(heading.startswith("Answer.") for heading in table.headings):
        table.require("item", advice=_SHAPE_ADVICE)
    names, notes = score_columns.guess_criteria(table, unnamed, declared.missing)
    return shapes.from_headings(table, shapes.heading_labels(table, "criterion", names), _COLUMNS), notes


def _as_survey(frame: pd.DataFrame, file: str) -> tuple[pd.DataFrame, list[str]]:
    """A row of a survey is one person's answers."""
    if "system" not in frame:
        frame = frame.assign(system="system")
    if "rater" in frame:
        return frame, []
    raters = pd.array([f"row {row_name(number)}" for number in frame.index], dtype="str")
    return frame.assign(rater=raters), [f"{file} has no rater column, so each row counts as one rater."]


def _attributes(
    frame: pd.DataFrame, notes: list[str], earlier: Mapping[str, Any], declared: Declared
) -> dict[str, object]:
    """A table that was read before has told its findings already, with the rows of the original file."""
    digest = hashlib.sha256(frame["score"].to_numpy().tobytes())
    for name in (*KEY, "excluded"):
        codes, values = frame[name].array.factorize()
        digest.update(codes.tobytes() + "\0".join(values.tolist()).encode())
    if earlier.get("digest") == digest.hexdigest():
        overruled = tuple(map(direction.undoing_flag, declared.higher_is_better))
        notes = [note for note in earlier["warnings"] if not note.endswith(overruled)]
    return {"warnings": notes, "keep": declared.keep, "digest": digest.hexdigest()}


def _wide_labels(table: Table, wide: Mapping[str, str | Sequence[str]]) -> pd.DataFrame | None:
    if not wide:
        return None
    [(role, selectors)] = wide.items()
    names = [name for selector in _each(selectors) for name in shapes.select_columns(table, selector)]
    return shapes.heading_labels(table, role.strip().lower(), list(dict.fromkeys(names)))


def _key_labels(table: Table, source: Source, mapped: Mapping[str, str]) -> pd.DataFrame:
    key = read_table(source, _KEY_FILE, mapped)
    key.require("column", "item", "system")
    names = {heading.casefold(): name for heading, name in zip(table.headings, table.frame, strict=True)}
    labels = key.frame[[name for name in _KEY_FILE.aliases if name in key.frame]]
    found = labels["column"].str.casefold().map(names)
    if not (absent := labels["column"][found.isna()]).empty:
        raise InputError(
            f"{key.name}, row {absent.index[0]}: {table.name} has no column {listing(absent, 3)}. Correct the key."
        )
    if found.duplicated().any():
        raise InputError(f"{key.name}, row {found.duplicated().idxmax()}: this column is listed twice. Keep one row.")
    return labels.drop(columns="column").set_axis(found.tolist())
