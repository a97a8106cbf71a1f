"""Chooses, among an app's reusable replies, the one to send to a new review."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from evalkit.generation.corpus.normalising import normalise
from evalkit.generation.replies.drafts import checks, wording
from evalkit.generation.replies.drafts.apps import Apps
from evalkit.generation.replies.drafts.reusable import Reusable, stems
from evalkit.generation.replies.items import Item, Reply
from evalkit.generation.replies.neighbours import Neighbours
from evalkit.generation.replies.overlap import overlaps
from evalkit.generation.replies.retrieval import highest
from evalkit.generation.replies.store import Corpus

_CANDIDATES, _REVIEWS_SEARCHED = 30, 300
_LEAST_AGREEMENT = 0.08
_COST_OF_A_CHECK = 0.6  # a reply that needs a look wins only if the voters prefer it by this factor


class Chooser:
    def __init__(self, corpus: Corpus) -> None:
        self._apps = Apps(corpus)
        self._stocks: dict[str, tuple[Neighbours, list[Reusable]]] = {}

    def candidates(self, item: Item) -> list[Reusable]:
        """Distinct replies that went to similar reviews with at most one star more or less, nearest first."""
        neighbours, replies = self._stock(item.app_id)
        scores = neighbours.scores(normalise(item.review), item.stars, item.app_id)
        if item.stars:
            scores[np.abs(neighbours.stars - item.stars) > 1] = 0
        found: dict[str, Reusable] = {}
        for row in highest(scores, _REVIEWS_SEARCHED):
            if scores[row] and not (item.stars == 5 and wording.apologises(replies[row].text)):
                found.setdefault(replies[row].normalised, replies[row])
            if len(found) == _CANDIDATES:
                break
        return list(found.values())

    def choose(self, item: Item, voters: Sequence[str], weights: NDArray[np.floating]) -> Reply:
        """`voters` are the normalised replies to the most similar reviews, reusable or not. Empty if none fits."""
        if not (candidates := self.candidates(item)):
            return Reply("")
        agreement = overlaps([each.normalised for each in candidates], voters) @ weights / weights.sum()
        subject = stems(item.review)
        misfits = [_misfit(each, item, subject) for each in candidates]
        notes = [[*checks.statements(each.text), *checks.dated_numbers(each.text)] for each in candidates]
        merit = agreement * np.where(list(map(bool, notes)), _COST_OF_A_CHECK, 1)
        best = max(range(len(candidates)), key=lambda at: (not misfits[at], round(merit[at], 5)))
        misfit = misfits[best] or ("similar reviews got other replies" if agreement[best] < _LEAST_AGREEMENT else "")
        poor = [f"{checks.POOR_MATCH}: {misfit}"] if misfit else []
        return Reply(candidates[best].text, checks=(*notes[best], *poor))

    def _stock(self, app_id: str) -> tuple[Neighbours, list[Reusable]]:
        if app_id not in self._stocks:
            by_row = self._apps.stock(app_id).by_row
            neighbours = Neighbours(self._apps.reviews_of(app_id).loc[list(by_row)].assign(row=list(by_row)))
            self._stocks[app_id] = neighbours, [by_row[row] for row in neighbours.pairs["row"]]
        return self._stocks[app_id]


def _misfit(reply: Reusable, item: Item, review: frozenset[str]) -> str:
    if any(subject.isdisjoint(review) for subject in reply.subjects):
        return "it was written for another subject"
    return checks.misfit(reply.text, item)
