"""The argument and flags by which a command gets ratings: from a file in any shape, or from a study."""

import functools
import inspect
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

import evalkit
from evalkit.cli.console import warn
from evalkit.cli.options import (
    Choices,
    Columns,
    Header,
    HigherIsBetter,
    Keep,
    LowerIsBetter,
    Missing,
    Sheets,
    parse_choices,
    parse_pairs,
)
from evalkit.cli.terminal import study_in
from evalkit.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

    from evalkit import Study
    from evalkit.analysis.facts import StudyFacts

Scale = Annotated[str | None, typer.Option(metavar="LOW:HIGH", help="The rating scale, as in 1:5.")]
WideRatings = Annotated[
    list[str] | None,
    typer.Option(
        metavar="ROLE=COLUMNS",
        help="Columns of scores whose headings name a criterion, item, system or rater: item=7-16. Repeatable.",
    ),
]


@dataclass(frozen=True)
class LoadedRatings:
    ratings: "pd.DataFrame"
    facts: "StudyFacts | None" = None


@dataclass(frozen=True)
class RatingsSource:
    ratings: Annotated[
        Path | None, typer.Argument(metavar="[RATINGS]", help="A ratings file. Without it, the study's ratings.")
    ] = None
    study: Annotated[
        Path | None, typer.Option(metavar="DIR", help="The study's folder.  [default: the current folder]")
    ] = None
    column: Columns = None
    scale: Scale = None
    wide: WideRatings = None
    key: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A table with the item and system of each survey column.")
    ] = None
    choice: Choices = None
    keep: Keep = None
    missing: Missing = None
    sheet: Sheets = None
    header: Header = None
    lower_is_better: LowerIsBetter = None
    higher_is_better: HigherIsBetter = None

    @property
    def given(self) -> bool:
        return self.ratings is not None or self.study is not None

    @property
    def reading(self) -> dict[str, Any]:
        """The options of `read_ratings`."""
        return {
            "columns": parse_pairs(self.column, "--column"),
            "scale": _parse_scale(self.scale),
            "wide": parse_pairs(self.wide, "--wide"),
            "key": self.key,
            "choices": parse_choices(self.choice),
            "keep": self.keep or (),
            "missing": self.missing or (),
            "sheet": self.sheet or (),
            "header": self.header,
            "lower_is_better": self.lower_is_better or (),
            "higher_is_better": self.higher_is_better or (),
        }

    def open_study(self) -> "Study":
        try:
            return study_in(self.study or Path())
        except InputError as error:
            raise InputError(f"{error} Or give a ratings file.") from error

    def read_file(self, judges: Path | None = None, **reading: Any) -> "pd.DataFrame":
        from evalkit.tables.metrics import with_judges

        assert self.ratings is not None
        if self.study is not None:
            raise InputError("Give a ratings file or --study, not both.")
        ratings = evalkit.read_ratings(self.ratings, **self.reading, **reading)
        return with_judges(ratings, judges) if judges else ratings

    def load(self, judges: Path | None = None, **reading: Any) -> LoadedRatings:
        if self.ratings is not None:
            return LoadedRatings(self.read_file(judges, **reading))

        from evalkit.api.study.analysing import load

        collected = load(self.open_study().folder, warn, judges, **self.reading, **reading)
        return LoadedRatings(collected.ratings, collected.facts)


def with_ratings(command: Callable[..., None]) -> Callable[..., None]:
    """Put the fields of `RatingsSource` on a command's line, and pass it one as its first argument."""
    fields = inspect.signature(RatingsSource).parameters
    own = list(inspect.signature(command, eval_str=True).parameters.values())[1:]

    @functools.wraps(command)
    def wrapper(**options: Any) -> None:
        command(RatingsSource(**{name: options.pop(name) for name in fields}), **options)

    parameters = [each.replace(kind=inspect.Parameter.KEYWORD_ONLY) for each in (*own, *fields.values())]
    wrapper.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    wrapper.__annotations__ = {each.name: each.annotation for each in parameters}
    return wrapper


def _parse_scale(text: str | None) -> tuple[float, float] | None:
    if text is None:
        return None
    try:
        low, high = (float(end) for end in text.split(":"))
    except ValueError:
        raise InputError(f"--scale {text}: write it as LOW:HIGH, as in 1:5.") from None
    return low, high
