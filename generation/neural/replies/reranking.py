"""`aarsynth-plus`: AARSynth's own reply and the app's replies to similar reviews vote for one among them."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from evalkit.generation.corpus.normalising import normalise, normalise_reply
from evalkit.generation.neural.replies.system import ModelSystem, TrainedModel
from evalkit.generation.replies.drafts.choosing import Chooser
from evalkit.generation.replies.items import Item, Reply
from evalkit.generation.replies.neighbours import Neighbours, Similar
from evalkit.generation.replies.overlap import overlaps
from evalkit.generation.replies.retrieval import highest
from evalkit.generation.replies.store import Corpus

# All were chosen on validation reviews. The weights are relative to the best match of words, which scores 1.
SHORTLIST, VOTERS = 150, 30
_NETWORK, _LENGTH, _RECENCY, _DAYS = 0.5, 0.25, 1.5, 60
_TEMPERATURE, _OWN_VOTE = 0.5, 0.05


class RerankingSystem(ModelSystem):
    def __init__(self, model: TrainedModel, corpus: Corpus) -> None:
        super().__init__(model, corpus)
        self._neighbours = Neighbours(corpus.part("train"))
        self._chooser = Chooser(corpus) if corpus.drafting else None
        pairs = self._neighbours.pairs
        self._pairs = pairs.assign(category=pairs["app_id"].map(corpus.apps.set_index("app_id")["category"]))
        self._replies: list[str] = pairs["reply_normalised"].tolist()
        self._lengths = np.log(pairs["review_normalised"].str.count(" ").to_numpy(float) + 1)
        self._days = _days(pairs["date"] if "date" in pairs else pd.Series("", pairs.index))

    def answer_all(self, items: Sequence[Item]) -> list[Reply]:
        written = super().answer_all(items)
        if not items or self._pairs.empty:
            return written
        reviews = self.as_reviews(items)
        # A review without a date is taken to be new.
        days = np.nan_to_num(_days(pd.Series([item.date for item in items])), nan=np.fmax.reduce(self._days) + 1)
        shortlists = [self._shortlist(item, day) for item, day in zip(items, days, strict=True)]
        listed = np.unique(np.concatenate([each.rows for each in shortlists]))
        plans, their_plans = (self.model.plans(self.read(each)[0]) for each in (reviews, self._pairs.iloc[listed]))
        replies = []
        for item, own, plan, shortlist in zip(items, written, plans, shortlists, strict=True):
            likeness = _likeness(plan, their_plans[np.searchsorted(listed, shortlist.rows)])
            replies.append(self._elect(item, own, shortlist.rows, shortlist.scores + _NETWORK * likeness))
        return replies

    def _shortlist(self, item: Item, day: float) -> Similar:
        """Developers change their wording. Only earlier reviews gain, as a new review has no later ones."""
        review, rows = normalise(item.review), self._neighbours.rows_of(item.app_id)
        words, age = self._neighbours.scores(review, item.stars, item.app_id), day - self._days[rows]
        recency = np.where(age > 0, np.exp(-np.sqrt(np.abs(age) / _DAYS)), 0)
        other_length = np.abs(self._lengths[rows] - np.log(review.count(" ") + 1))
        scores = words / words.max() + _RECENCY * recency - _LENGTH * other_length
        best = highest(scores, SHORTLIST)
        return Similar(rows[best], scores[best])

    def _elect(self, item: Item, own: Reply, rows: NDArray[np.intp], scores: NDArray[np.float64]) -> Reply:
        best = highest(scores, VOTERS)
        weights = np.exp((scores[best] - scores.max()) / _TEMPERATURE)
        voters = [*(self._replies[row] for row in rows[best]), own.text]
        weights = np.append(weights / weights.sum(), _OWN_VOTE)
        if self._chooser is None:
            return replace(own, text=voters[int((overlaps(voters, voters) @ weights).round(5).argmax())])
        chosen = self._chooser.choose(item, voters, weights)
        return replace(chosen, text=normalise_reply(chosen.text)) if chosen.text else own


def _days(dates: pd.Series) -> NDArray[np.float64]:
    """NaN for what is no date."""
    moments = pd.to_datetime(dates, errors="coerce", utc=True, format="mixed")
    return np.asarray((moments - pd.Timestamp(0, tz="UTC")).dt.days, float)


def _likeness(plan: NDArray[np.float32], others: NDArray[np.float32]) -> NDArray[np.float64]:
    """Cosines around the others' mean, since one app's plans have most of their length in common."""
    centre = others.mean(axis=0)
    plan, others = plan - centre, others - centre
    lengths = np.linalg.norm(others, axis=1) * np.linalg.norm(plan)
    return np.asarray(others @ plan / lengths.clip(min=1e-9), float)
