"""Product reviews, as a task for the runner: systems write for the same users, items and ratings."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

import pandas as pd

from evalkit.errors import InputError
from evalkit.generation import neural
from evalkit.generation.corpus.folder import corpus_folder
from evalkit.generation.language_models import LanguageModel
from evalkit.generation.product_reviews import TASK, text
from evalkit.generation.product_reviews.aspects import Aspects
from evalkit.generation.product_reviews.generic import most_typical
from evalkit.generation.product_reviews.store import ReviewCorpus, load_review_corpus
from evalkit.generation.random_order import seeded_rank
from evalkit.generation.running import Answers, Job
from evalkit.generation.systems.base import Answer, System
from evalkit.generation.systems.lineup import Entry, Lineup, refuse_untrained
from evalkit.tables.product_reviews import read_product_reviews
from evalkit.tables.reading import Source

if TYPE_CHECKING:
    from evalkit.generation.neural.reviews.model import ReviewModel
    from evalkit.generation.neural.reviews.network import Sentence

REAL = "real"
GENERIC = "generic"


@dataclass(frozen=True)
class Request:
    """A review to write. The real one is not in it, so that no system can copy the reference."""

    id: str
    user_id: str
    item_id: str
    stars: int
    summary: str
    item_title: str


@dataclass(frozen=True)
class _Chosen:
    rows: pd.DataFrame
    references: list[str]
    corpus: ReviewCorpus | None


@dataclass
class _TrainedSystem:
    model: "ReviewModel"
    show_plan: bool
    chosen: _Chosen
    warnings: list[str] = field(default_factory=list)

    def answer_all(self, items: Sequence[Request]) -> list[Answer]:
        """The items are the chosen rows, which also hold the tokens that perplexity needs."""
        columns = _from_model(self.model, self.chosen.rows, self.chosen.corpus, self.show_plan, self.warnings)
        rows = pd.DataFrame(columns).to_dict("records")
        return [Answer(row.pop("output"), columns=row) for row in rows]


@dataclass(frozen=True)
class ProductReviewTask:
    """For a corpus's test part, or for every row of a product reviews table."""

    source: Source
    columns: Mapping[str, str] | None
    show_plan: bool

    default_settings: ClassVar[Mapping[str, Any]] = {}

    def own_system(self, spec: str) -> Entry:
        if spec.lower() == REAL:
            return Entry(REAL, _real)
        if neural.is_model_folder(folder := Path(spec).expanduser()):
            neural.require_extra(f"The model {folder}")
            from evalkit.generation.neural.reviews.model import ReviewModel

            return Entry(folder.resolve().name, partial(_TrainedSystem, ReviewModel.load(folder), self.show_plan))
        if spec.lower() == GENERIC:
            return Entry(GENERIC, _generic)
        refuse_untrained(spec)
        raise _no_such_system(spec)

    def prompted_system(self, model: LanguageModel) -> Callable[[_Chosen], System]:
        raise _no_such_system(model.name)

    def job(self, lineup: Lineup, n: int | None, seed: int) -> Job:
        corpus = load_review_corpus(folder) if (folder := corpus_folder(self.source)) else None
        reviews = corpus.part("test") if corpus else read_product_reviews(self.source, self.columns, need_text=False)
        warnings = [*(corpus.summary if corpus else reviews.attrs)["warnings"], *lineup.warnings]
        rows = _chosen(reviews, lineup, n, seed, warnings)
        references = [text.written_out(text.tokens(review)) for review in rows["review"]]
        context = pd.DataFrame(
            {
                "task": TASK,
                "user_id": rows["user_id"],
                "product_id": rows["item_id"],
                "stars": rows["rating"],
                "reference": references,
            }
        )
        if corpus:
            context["reference_aspects"] = mentions(corpus.aspects, references)
        items = [
            Request(row.review_id, row.user_id, row.item_id, int(row.rating), row.summary, row.item_title)
            for row in rows.itertuples()
        ]
        real = [label for label, entry in lineup.entries.items() if entry.build is _real]
        systems = lineup.build(_Chosen(rows, references, corpus))
        return Job(items, context, systems, warnings, self._check_plans, partial(_annotate, real, corpus))

    def _check_plans(self, answers: Answers) -> tuple[Answers, list[str]]:
        if self.show_plan and not any("plan" in own[0].columns for own in answers.values()):
            return answers, ["--show-plan shows nothing: only coarse-to-fine plans its sentences."]
        return answers, []


def is_for_reviews(spec: object) -> bool:
    """Whether a system shows that a table is one of product reviews."""
    if not isinstance(spec, str):
        return False
    folder = Path(spec).expanduser()
    return neural.model_task(folder) == TASK if neural.is_model_folder(folder) else spec.lower() in (REAL, GENERIC)


def _no_such_system(spec: str) -> InputError:
    choices = f"{REAL}, {GENERIC}, a model folder and file:PATH"
    return InputError(f"{spec!r} does not write product reviews. Choose from {choices}.")


def _real(chosen: _Chosen) -> System:
    if not all(chosen.references):
        raise InputError(f"The system {REAL} needs a review in every row. Fill them in, or leave it out.")
    reviews = dict(zip(chosen.rows["review_id"], chosen.references, strict=True))
    return lambda request: reviews[request.id]


def _generic(chosen: _Chosen) -> System:
    if not chosen.corpus:
        raise InputError(f"The system {GENERIC} takes a training review. Give a folder made by prepare --task review.")
    review = text.written_out(most_typical([tokens.split() for tokens in chosen.corpus.part("train")["tokens"]]))
    return lambda request: review


def _annotate(real: Sequence[str], corpus: ReviewCorpus | None, outputs: pd.DataFrame) -> pd.DataFrame:
    generated = outputs["system"].isin(real).map({True: "no", False: "yes"})
    outputs.insert(outputs.columns.get_loc("output") + 1, "generated", generated)
    if corpus:
        outputs["output_aspects"] = mentions(corpus.aspects, outputs["output"])
    return outputs


def _chosen(reviews: pd.DataFrame, lineup: Lineup, n: int | None, seed: int, warnings: list[str]) -> pd.DataFrame:
    """A plain random sample, as in the paper. A larger one extends a smaller one."""
    usable = distinct = reviews.drop_duplicates("review_id")
    if len(distinct) < len(reviews):
        warnings.append(f"Rows that repeat an earlier one are left out: {len(reviews) - len(distinct):,}.")
    for file in lineup.files:
        if not file.by_id:
            raise InputError(f"{file.name} needs a column item, with the ids that generate --system {REAL} lists.")
        usable = usable[usable["review_id"].isin(file.answers)]
    if usable.empty:
        raise InputError(
            "The file of outputs has none of these reviews. Its item column must hold review ids, such as "
            f"{reviews['review_id'].iloc[0]}; generate --system {REAL} lists them."
        )
    if len(usable) < len(distinct):
        warnings.append(f"Items come from the {len(usable):,} of {len(distinct):,} that every file of outputs has.")
    if n is not None and n > len(usable):
        raise InputError(f"--n {n} is more than the {len(usable):,} reviews that there are to write. Lower it.")
    if n is not None:
        usable = usable.loc[seeded_rank(usable["review_id"], seed).sort_values().index[:n]]
    return usable.reset_index(drop=True)


def _from_model(
    model: "ReviewModel", requests: pd.DataFrame, corpus: ReviewCorpus | None, show_plan: bool, warnings: list[str]
) -> dict[str, Any]:
    written = model.write(requests)
    columns: dict[str, Any] = {
        "output": [" ".join(text.written_out(each.words) for each in review) for review in written]
    }
    if show_plan and any(sentence.aspect or sentence.sketch for review in written for sentence in review):
        columns["plan"] = [_plan(review, model.network.codebook.aspects) for review in written]
    if corpus and model.was_trained_on(corpus):
        costs = model.costs(requests)
        columns["reference_tokens"] = [str(len(tokens.split()) + 1) for tokens in requests["tokens"]]  # and the end
        columns["log_loss"] = costs.sum(axis=1).map("{:.4f}".format)
        if len(costs.columns) > 1:
            columns["log_loss_given_plan"] = costs["words"].map("{:.4f}".format)
        columns["conditioned_on"] = model.conditioning(requests)
        return columns
    if corpus:
        warnings.append(f"{model.folder} was trained on another corpus, so it gets no perplexity on this one.")
    if seen := model.count_seen(requests[requests["review"] != ""]):
        warnings.append(
            f"{model.folder} was trained on {seen:,} of these {len(requests):,} reviews, which flatters its scores. "
            "For a fair test, generate from the prepared folder that it was trained on."
        )
    return columns


def _plan(review: "list[Sentence]", aspects: Aspects) -> str:
    """A line for each sentence."""
    names = [" ".join(words[:3]) for words in aspects.top]

    def steps(sentence: "Sentence") -> Iterable[str]:
        if sentence.aspect:
            yield f"aspect {sentence.aspect} ({names[sentence.aspect - 1]})"
        yield from (" ".join(tokens) for tokens in (sentence.sketch, sentence.words) if tokens)

    return "\n".join(" → ".join(steps(sentence)) for sentence in review)


def mentions(aspects: Aspects, reviews: Iterable[str]) -> list[str]:
    return [" ".join(map(str, aspects.mentioned(text.tokens(review)))) or "none" for review in reviews]
