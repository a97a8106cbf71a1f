"""The answered reviews of an app that are most like a new one."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from evalkit.generation.replies.retrieval import TextIndex, highest
from evalkit.generation.replies.snippets import terms

_PER_STAR = 0.8  # what is left of a score for each star of difference
_FLOOR = 1e-3  # lets the stars decide among reviews that share no word


@dataclass(frozen=True)
class Similar:
    rows: NDArray[np.intp]  # positions in `Neighbours.pairs`, nearest first
    scores: NDArray[np.float64]


class Neighbours:
    """BM25 over reviews, weighted towards the same star rating. An app is indexed when it is first searched."""

    def __init__(self, reviews: pd.DataFrame) -> None:
        self.pairs = reviews[reviews["reply"] != ""].sort_values("review_id", kind="stable").reset_index(drop=True)
        self.stars: NDArray[np.float64] = self.pairs["rating"].to_numpy(float, na_value=np.nan)
        self._rows_by_app = self.pairs.groupby("app_id").indices
        self._indexes: dict[str | None, TextIndex] = {}

    def rows_of(self, app: str) -> NDArray[np.intp]:
        """An app with no replies of its own gets those of all apps."""
        rows: NDArray[np.intp] = self._rows_by_app[app] if app in self._rows_by_app else np.arange(len(self.pairs))
        return rows

    def scores(self, normalised: str, stars: int | None, app: str) -> NDArray[np.float64]:
        """For each of `rows_of(app)`."""
        rows, name = self.rows_of(app), app if app in self._rows_by_app else None
        if name not in self._indexes:
            self._indexes[name] = TextIndex([terms(text) for text in self.pairs["review_normalised"].iloc[rows]])
        scores = self._indexes[name].scores(sorted(set(terms(normalised)))) + _FLOOR
        return scores * _PER_STAR ** np.nan_to_num(np.abs(self.stars[rows] - stars), nan=1) if stars else scores

    def find(self, normalised: str, stars: int | None, app: str, k: int) -> Similar:
        scores = self.scores(normalised, stars, app)
        nearest = highest(scores, k)
        return Similar(self.rows_of(app)[nearest], scores[nearest])
