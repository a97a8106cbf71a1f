"""BM25 search within one app's texts."""

import bm25s
import numpy as np
import pandas as pd
from numpy.typing import NDArray

from evalkit.generation.corpus.normalising import words


class TextIndex:
    """BM25 with Lucene's defaults, as in the paper."""

    def __init__(self, documents: list[list[str]]) -> None:
        self._size, self._bm25 = len(documents), None
        if any(documents):
            self._bm25 = bm25s.BM25(k1=1.2, b=0.75, method="lucene")
            self._bm25.index(documents, show_progress=False)

    def scores(self, query: list[str]) -> NDArray[np.float64]:
        if self._bm25 is None or not (ids := self._bm25.get_tokens_ids(query)):
            return np.zeros(self._size)
        return np.asarray(self._bm25.get_scores_from_ids(ids), float)


class AppIndex:
    """Normalised texts, searched app by app. An app's index is built when it is first searched."""

    def __init__(self, normalised: pd.Series, apps: pd.Series) -> None:
        self._texts = normalised
        self._rows_by_app = normalised.groupby(apps).groups
        self._indexes: dict[str | None, tuple[TextIndex, pd.Index]] = {}

    def search(self, query: str, app: str, k: int = 1) -> list[int]:
        """Row labels of the `k` best distinct texts. An app with no texts of its own searches all apps'."""
        index, rows = self._index(app if app in self._rows_by_app else None)
        scores = index.scores(words(query))
        return [int(row) for row in rows[highest(scores, k)]]

    def _index(self, app: str | None) -> tuple[TextIndex, pd.Index]:
        if app not in self._indexes:
            texts = self._texts if app is None else self._texts[self._rows_by_app[app]]
            texts = texts.drop_duplicates()  # a template sent 1,000 times would make its own words look common
            self._indexes[app] = TextIndex([words(text) for text in texts]), texts.index
        return self._indexes[app]


def highest(scores: NDArray[np.float64], k: int) -> NDArray[np.intp]:
    """Positions, best first, and in their own order where scores tie."""
    least = np.partition(scores, -k)[-k] if len(scores) > k else -np.inf
    contenders = np.flatnonzero(scores >= least)
    return contenders[np.argsort(-scores[contenders], kind="stable")[:k]]
