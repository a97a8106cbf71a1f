"""Preferences, rankings and best-worst choices as rows of places: one row for each system on a page."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from evalkit.errors import InputError
from evalkit.tables import answer_types, cells, conversations, direction, scale_wording, score_columns, scores, shapes
from evalkit.tables.choices import SKIPPED, TIE, UNKNOWN, Chooser
from evalkit.tables.ratings_checks import Declared
from evalkit.tables.reading import Table, join_ids, per_value
from evalkit.tables.schema import as_argument, heading_key, listing, without_prefix
from evalkit.tables.sides import Sides, is_winner_heading

# What holds for a whole row of the file, and so for each system on its page.
_SHARED = (
    *("item", "rater", "criterion", "group", "seconds", "channel", "comment", "excluded", "rater_kind", "note"),
    *("round", "study"),
)
_OTHER_NAMES = {
    "item": ("questionid", "srcindex", "segid", "sourceid", "prompt", "question", "instruction", "source"),
    "rater": ("judge", "judgeid", "judgehash", "voter", "voterid", "user", "userid", "username"),
}
_NO_ID = re.compile(r"turn|lang(uage)?|(src|trg)lang|anony|tstamp|time(stamp)?|date|category|weights?|confidence")
_PAGE_NAMES = ("page", "pageid", "rankingid")
_BESIDE_RANKS = ("length", "sameoutput", "order", "slot", "trial", "confidence")
_RANK_HEADING = re.compile(r"(rank|ranks|ranking)\b\s*([(\[:↓↑].*)?", re.IGNORECASE | re.DOTALL)
_PRAISE = re.compile(r"win|better|best|prefer|outcome", re.IGNORECASE)
_BLAME = re.compile(r"worse|worst|(?<![a-z])(less|least)(?![a-z])", re.IGNORECASE)
_WMT_UNRANKED = "-1"
_MOST_SELF_COMPARISONS = 0.5


def from_sides(table: Table, sides: Sides, declared: Declared) -> tuple[pd.DataFrame, list[str]]:
    """A file with one act of comparing in each row."""
    shared = shapes.from_rows(table, _SHARED)
    notes = _add_ids(shared, table, sides.columns(), declared.mapped)
    shared["page"] = _numerals(np.arange(1, len(shared) + 1))
    shown = np.column_stack([np.asarray(table.frame[name] != "") for name in sides.systems.values()])
    if sides.ranks:
        return _ranked(table, sides, shared, shown, declared), notes

    kept, found = _without_self_comparisons(table, sides)
    notes += found
    if len(sides.systems) == 2:
        for name in sides.systems.values():
            remedy = "Fill it in, or remove the row if it holds totals or notes."
            cells.refuse(
                table.frame[name][table.frame[name] == ""], table.name, f"{table.heading(name)} is empty", remedy
            )
    chooser = Chooser(table, sides.systems, declared.choices, declared.missing)
    is_pair = len(sides.systems) == 2 and not (sides.best and sides.worst)
    kind = answer_types.PREFERENCE if is_pair else answer_types.BEST_WORST
    parts = []
    for criterion, column in _criteria(table, sides, kind).items():
        if column and column not in declared.mapped:
            _refuse_choice_of_a_fault(table, column, shared["criterion"].unique() if "criterion" in shared else ())
        best, worst = _picks(table, sides, chooser, column, shown)
        answered = (best != SKIPPED) & (worst != SKIPPED)
        if not answered.all():
            notes.append(
                f"{table.name}, {cells.rows_of(table.frame[~answered])}: comparisons have no answer "
                f"({(~answered).sum():,} left out)."
            )
        rows = shared.assign(answer_type=kind, direction=direction.LOWER)
        if "criterion" not in shared or len(sides.best) > 1:
            rows["criterion"] = criterion
        places = [_numerals(each) for each in _places(best, worst, shown).T]
        parts += _side_rows(table, sides, rows, places, shown & (answered & kept)[:, None])
    frame = pd.concat(parts).sort_values(shapes.SOURCE_ROW, kind="stable")
    if frame.empty:
        raise InputError(f"{table.name} has no comparisons with an answer. Name the answers with --column winner=NAME.")
    if declared.lower_is_better or declared.higher_is_better:
        raise InputError(
            f"{table.name} holds choices, which have no higher or lower end: the one chosen counts as better. Leave "
            "out --lower-is-better and --higher-is-better. If raters chose the worse, give --column worst=NAME."
        )
    if len(sides.best) > 1:
        notes.append(
            f"{table.name}: these columns were read as criteria: {listing(frame['criterion'].unique())}. "
            "Choose others with --wide criterion=COLUMN."
        )
    return frame, notes


def _numerals(numbers: NDArray[np.integer]) -> "pd.api.extensions.ExtensionArray":
    return pd.Series(numbers, dtype="int64[pyarrow]").astype("str").array


def _add_ids(shared: pd.DataFrame, table: Table, used: Collection[str], mapped: Collection[str]) -> list[str]:
    """Gives `shared` an item and a rater, and a criterion for each of WMT's language pairs."""
    keys = {key: name for name, key in table.keys().items() if name not in used}
    if "srcindex" in keys and "item" not in mapped:  # segmentId may count within a document
        shared["item"] = table.frame[keys["srcindex"]]
    if {"srclang", "trglang"} <= keys.keys() and "criterion" not in shared:
        source, target = (per_value(table.frame[keys[end]], heading_key) for end in ("srclang", "trglang"))
        languages = source + "-" + target
        if languages[(source != "") & (target != "")].nunique() > 1:
            shared["criterion"] = languages
    taken = set(_SHARED)
    for role, names in _OTHER_NAMES.items():
        name = next((keys[key] for key in names if key in keys), None)
        if role not in shared and role not in mapped and name:
            shared[role] = table.frame[name]
        taken.add(name or role)
    spare = [name for key, name in keys.items() if name not in taken and not _NO_ID.fullmatch(key)]
    notes = []
    for role in ("item", "rater"):
        if role in shared:
            continue
        if role not in mapped and (possible := [name for name in spare if _may_be_id(table, name)]):
            raise InputError(
                f"{table.name} has no column for {role}, and votes that share one are not independent. If it is among "
                f"{listing(map(table.heading, possible), 6)}, give --column {role}=NAME. If the file does not tell, "
                f"give --column {role}=none."
            )
        shared[role] = "row " + pd.Series(_numerals(np.arange(1, len(shared) + 1)), index=shared.index)
        notes.append(
            f"{table.name} has no {role} column, so each comparison counts as having its own {role}. If {role}s recur, "
            "the intervals are too narrow."
        )
    return notes


def _may_be_id(table: Table, name: str) -> bool:
    return bool(1 < table.frame[name].nunique() < len(table.frame))


def _without_self_comparisons(table: Table, sides: Sides) -> tuple[NDArray[np.bool_], list[str]]:
    """A system against itself says nothing of its strength."""
    if len(sides.systems) > 2:
        return np.ones(len(table.frame), dtype=bool), []
    first, second = (table.frame[name] for name in sides.systems.values())
    same = np.asarray((first == second) & (first != ""))
    if same.mean() > _MOST_SELF_COMPARISONS:
        remedy = "Check the columns of the systems, or give each variant a name of its own."
        cells.refuse(first[same], table.name, "system {} is compared with itself, as in most rows", remedy)
    if not same.any():
        return ~same, []
    return ~same, [
        f"{table.name}, {cells.rows_of(first[same])}: a system is compared with itself ({same.sum():,} left out)."
    ]


def _criteria(table: Table, sides: Sides, kind: str) -> dict[str, str | None]:
    """The column with the winner, if there is one, for each criterion."""
    if len(sides.best) < 2 and all(is_winner_heading(table.heading(name)) for name in sides.best):
        return {kind: next(iter(sides.best), None)}
    labels = shapes.heading_labels(table, "criterion", sides.best)["criterion"]
    return {criterion: column for column, criterion in labels.items()}


def _refuse_choice_of_a_fault(table: Table, column: str, criteria: Collection[str]) -> None:
    """Asked about toxicity, a rater may have picked the more toxic or the less."""
    heading = without_prefix(table.heading(column))
    if _PRAISE.search(heading):
        return
    for subject in (heading, *criteria):
        if scale_wording.names_a_fault(subject) or _BLAME.search(subject):
            name = as_argument(table.heading(column))
            raise InputError(
                f"{table.name}: for {listing([subject])}, the one chosen may be the better or the worse. Say which, "
                f"with --column best={name} or --column worst={name}."
            )


def _picks(
    table: Table, sides: Sides, chooser: Chooser, column: str | None, shown: NDArray[np.bool_]
) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """The sides chosen as best and as worst. TIE where none stood out, or the rater was not asked."""
    best = worst = np.full(len(table.frame), TIE, dtype=np.intp)
    if sides.ticked:
        return _ticked(table, sides.ticked), worst
    if not column and not sides.worst:  # the winner's name, and then the loser's
        return np.zeros_like(best), worst
    if column:
        best = chooser.read(table.frame[column], table.heading(column))
    if sides.worst:
        worst = chooser.read(table.frame[sides.worst], table.heading(sides.worst))
        if (both := (best == worst) & (best >= 0)).any():
            remedy = "Correct the row, or empty both cells."
            cells.refuse(table.frame[sides.worst][both], table.name, "{} is both best and worst", remedy)
    for name, picked in ((column, best), (sides.worst, worst)):
        if name and (absent := (picked >= 0) & ~shown[np.arange(len(shown)), picked.clip(0)]).any():
            cells.refuse(table.frame[name][absent], table.name, "no system was shown as {}", "Correct the row.")
    return best, worst


def _ticked(table: Table, ticked: Mapping[str, str]) -> NDArray[np.intp]:
    picked = np.full(len(table.frame), SKIPPED, dtype=np.intp)
    for label, name in ticked.items():
        column = table.frame[name]
        values = per_value(column, lambda text: scores.YES_NO.get(text.lower(), cells.parse_number(text)), "float64")
        is_set = np.asarray(values == 1)
        picked = np.where(is_set, np.where(picked == SKIPPED, {"a": 0, "b": 1, "tie": TIE}[label], UNKNOWN), picked)
        unclear = (picked == UNKNOWN) | np.asarray(values.notna() & ~values.isin([0, 1]))
        remedy = f"Put 1 in one of {listing(map(table.heading, ticked.values()))}, and 0 in the others."
        cells.refuse(column[unclear], table.name, f"{table.heading(name)} {{}} leaves no one winner", remedy)
    return picked


def _places(best: NDArray[np.intp], worst: NDArray[np.intp], shown: NDArray[np.bool_]) -> NDArray[np.intp]:
    """By row and side. The best is first, the worst last, and the rest share the place after the best."""
    side = np.arange(shown.shape[1])
    rest = np.where(best >= 0, 2, 1)[:, None]
    return np.where(side == best[:, None], 1, np.where(side == worst[:, None], shown.sum(axis=1)[:, None], rest))


def _side_rows(
    table: Table, sides: Sides, shared: pd.DataFrame, places: Sequence[object], counts: NDArray[np.bool_]
) -> list[pd.DataFrame]:
    parts = []
    for side, (label, name) in enumerate(sides.systems.items()):
        own = {"system": table.frame[name].array, "score": places[side]}
        own[shapes.SOURCE_COLUMN] = table.frame.columns.get_loc(sides.ranks.get(label, name))
        if sides.is_ordered:
            own["position"] = str(side + 1)
        if sides.outputs:
            own["output"] = per_value(table.frame[sides.outputs[label]], conversations.answers_in).array
        if sides.lengths:
            own["length"] = table.frame[sides.lengths[label]].array
        parts.append(shared.assign(**own)[counts[:, side]])
    return parts


def _ranked(
    table: Table, sides: Sides, shared: pd.DataFrame, shown: NDArray[np.bool_], declared: Declared
) -> pd.DataFrame:
    ranks = [table.frame[name] for name in sides.ranks.values()]
    if table.find("srcindex"):
        ranks = [column.mask(column == _WMT_UNRANKED, "") for column in ranks]
    if page := table.find("rankingid"):  # WMT's later files spread a ranking over a row for each pair
        shared, sides = shared.assign(page=table.frame[page]), replace(sides, is_ordered=False)
    used = shown | np.column_stack([np.asarray(column != "") for column in ranks])
    parts = _side_rows(table, sides, shared, [column.array for column in ranks], used)
    frame = pd.concat(parts).sort_values(shapes.SOURCE_ROW, kind="stable")
    if page:
        frame = frame.drop_duplicates([name for name in (*_SHARED, "page", "system", "score") if name in frame])
    most = frame["system"].nunique() if page else len(sides.systems)
    return _as_ranking(frame, table, list(sides.ranks.values()), most, declared)


def rank_column(table: Table, unnamed: Sequence[str], declared: Declared) -> str | None:
    """The column of ranks in a file with a row for each system, if its raters ranked systems against each other."""
    if "rank" in declared.mapped:
        return "rank" if "rank" in table.frame else None
    names = ["score"] if "score" in table.frame else list(table.frame)
    found = [name for name in names if _RANK_HEADING.fullmatch(without_prefix(table.heading(name)))]
    if len(found) != 1 or any(name not in table.frame for name in ("item", "system", "rater")):
        return None
    others = [name for name in unnamed if name != found[0] and heading_key(name) not in _BESIDE_RANKS]
    if (
        found != ["score"]
        and not table.find(*_PAGE_NAMES)
        and score_columns.holds_scores(table, others, declared.missing)
    ):
        return None  # the ranks are one criterion of several, and each is analysed as a score
    ranks = cells.parse_numbers(per_value(table.frame[found[0]], _without_ordinal))
    ranks = ranks[np.isfinite(ranks)]
    together = table.frame.drop_duplicates(["item", "rater", "system"]).duplicated(["item", "rater"], keep=False)
    are_places = (ranks <= table.frame["system"].nunique()).mean() > 0.9 and (ranks * 2 % 1 == 0).all()
    return found[0] if are_places and together.mean() > 0.5 else None


def from_ranks(table: Table, column: str, ours: Sequence[str], declared: Declared) -> pd.DataFrame:
    """A file with a row for each system that was ranked."""
    table.require("item", "system", "rater")
    frame = shapes.from_rows(table, [name for name in ours if name not in ("scale_min", "scale_max")])
    frame = frame.assign(score=table.frame[column].array, **{shapes.SOURCE_COLUMN: table.frame.columns.get_loc(column)})
    for name, others in {"page": _PAGE_NAMES, "output": ("output", "response"), "length": ("length",)}.items():
        if name not in declared.mapped and (found := table.find(*others)):
            frame[name] = table.frame[found]
    if "page" in frame and "judgement" not in frame and (same := table.find("sameoutput")):
        frame["judgement"] = join_ids([frame["item"], frame["rater"], frame["page"], table.frame[same]])
    return _as_ranking(frame, table, [column], frame["system"].nunique(), declared)


def _without_ordinal(text: str) -> str:
    return re.sub(r"(?i)^(\d+)(st|nd|rd|th)\b( place)?", r"\1", text)


def _as_ranking(
    frame: pd.DataFrame, table: Table, columns: Sequence[str], most: int, declared: Declared
) -> pd.DataFrame:
    """Ranks that count from the worst, or from 0, become places. `most` is how many systems a page can hold."""
    frame = frame.assign(answer_type=answer_types.RANKING, score=per_value(frame["score"], _without_ordinal))
    if "criterion" not in frame:
        frame["criterion"] = "rank"
    ranks = per_value(
        frame["score"],
        lambda text: np.nan if scores.is_blank(text, declared.missing) else cells.parse_number(text),
        "float64",
    ).to_numpy(copy=True)
    cells.require_filled(frame[np.isfinite(ranks)], ["system"], table.name)  # or a total would pass for a rank
    headings = [table.heading(name) for name in columns]
    stated = direction.stated_in_column(frame, (), table.name)
    known = set(map(heading_key, (*frame["criterion"].unique(), *map(without_prefix, headings))))
    for name in (*declared.lower_is_better, *declared.higher_is_better):
        if heading_key(name) not in known:
            criteria = listing(frame["criterion"].unique())
            raise InputError(f"{table.name} has no criterion {name} to give a direction. Its criteria are: {criteria}.")
    for criterion in frame["criterion"].unique():
        rows = np.asarray(frame["criterion"] == criterion) & np.isfinite(ranks)
        if not rows.any():
            continue
        own = ranks[rows]
        cells.refuse(
            frame["score"][rows][own < 0], table.name, "rank {} is below 0", "Correct it, or give --missing CODE."
        )
        names = set(map(heading_key, (criterion, *map(without_prefix, headings))))
        flags = {direction.HIGHER: declared.higher_is_better, direction.LOWER: declared.lower_is_better}
        flagged = next((way for way, given in flags.items() if names & set(map(heading_key, given))), None)
        end = flagged or stated.get(criterion) or direction.of_ranks(headings, frame["score"][rows].unique(), most)
        if end not in flags:
            name = as_argument(criterion)
            raise InputError(
                f"{table.name}: the ranks run from {own.min():g} to {own.max():g}, and it is not clear that the lowest "
                f"is best. Give --lower-is-better {name} or --higher-is-better {name}; or, for a number that stands "
                "for no answer, --missing CODE."
            )
        if end == direction.HIGHER:
            pages = [frame[name].to_numpy()[rows] for name in ("item", "rater", "page", "round") if name in frame]
            ranks[rows] = pd.Series(own).groupby(pages).rank(method="min", ascending=False)
        elif own.min() == 0:
            if (own == 0).mean() < 0.5 / most:
                remedy = "If it stands for no answer, give --missing 0."
                cells.refuse(
                    frame["score"][rows][own == 0], table.name, "rank {} is too rare for a first place", remedy
                )
            ranks[rows] = own + 1
    places = per_value(pd.Series(ranks, index=frame.index), "{:g}".format)
    # What is no number stays, to be left out or refused with the other scores.
    is_blank = per_value(frame["score"], lambda text: scores.is_blank(text, declared.missing), "bool").to_numpy()
    frame["score"] = np.where(np.isfinite(ranks), places, np.where(is_blank, "", frame["score"]))
    return frame.assign(direction=direction.LOWER)
