"""Writing product reviews, as a task."""

from collections.abc import Callable
from pathlib import Path

from evalkit.generation.neural.reviews.model import ReviewModel, train_reviews
from evalkit.generation.neural.reviews.settings import Settings, choose_settings
from evalkit.generation.neural.task import Row, Table, Task
from evalkit.generation.neural.training.loop import Outcome, Run
from evalkit.generation.product_reviews.store import load_review_corpus

_OURS = Row("coarse-to-fine", "coarse-to-fine", {})
_OVERLAP = {"bleu_1": "BLEU-1", "bleu": "BLEU-4", "rouge_1": "ROUGE-1", "rouge_2": "ROUGE-2", "rouge_l": "ROUGE-L"}
# After the floor, rows stand in the order that the paper reports, worst first.
_TABLES = {
    3: Table(
        "Table 3: systems",
        {"perplexity": "perplexity", **_OVERLAP, "aspect_coverage": "aspect coverage", "length": "tokens"},
        (
            *(Row(name, name, {}) for name in ("generic", "transnets", "gc2s", "attr2seq", "leakgan", "expansionnet")),
            _OURS,
        ),
        _OURS.label,
    ),
    4: Table(
        "Table 4: ablations",
        {**{key: _OVERLAP[key] for key in ("bleu_1", "rouge_1", "rouge_l")}, "length": "tokens"},
        (
            Row("no-sketch", _OURS.system, {}, {"sketches": False}),
            Row("no-aspect", _OURS.system, {}, {"aspects": False}),
            _OURS,
        ),
        _OURS.label,
    ),
}


def _train(folder: Path, system: str, settings: Settings, seed: int, run: Run) -> Outcome:
    return train_reviews(load_review_corpus(folder), system, settings, seed, run)


def _load(folder: Path) -> Callable[[object], ReviewModel]:
    model = ReviewModel.load(folder)
    return lambda corpus: model


TASK = Task(choose_settings, _train, _load, _TABLES, decided_by_tables=("aspects", "sketches"), normalise=True)
