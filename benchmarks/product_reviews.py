"""Compares the models that write product reviews, at equal length and over several seeds.

python benchmarks/product_reviews.py systems CORPUS OUT [--epochs N] [--seeds 3] [--once NAME ...]
python benchmarks/product_reviews.py search CORPUS OUT [--epochs N]

`systems` scores the test part. `search` changes one rule of coarse-to-fine's search at a time, on the validation part.
Every model must write TOKENS tokens, and is cut there. OUT keeps models and outputs, so a second run goes on from them.
"""

import argparse
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import torch
from vaderSentiment.vaderSentiment import SentimentIntensityAnalyzer

import evalkit
from evalkit.generation.metrics.scoring import sentence_scores
from evalkit.generation.neural.reviews import examples
from evalkit.generation.neural.reviews.coarse_to_fine import CoarseToFine
from evalkit.generation.neural.reviews.model import ReviewModel
from evalkit.generation.neural.vocabulary import EOS
from evalkit.generation.product_reviews import text
from evalkit.generation.product_reviews.sketches import is_slot, parts
from evalkit.generation.product_reviews.store import load_review_corpus
from evalkit.generation.product_reviews.task import mentions

TOKENS = 40
OURS = "coarse-to-fine"
MODELS = {
    OURS: [OURS],
    "no-sketch": [OURS, "--set=sketches=false"],
    "no-aspect": [OURS, "--set=aspects=false"],
    **{name: [name] for name in ("attr2seq", "gc2s", "transnets", "expansionnet", "leakgan")},
}
SEARCHES = {
    "the default": {},
    "no bonus, no cost": {"phrase_bonus": 0, "slot_cost": 0},
    "no bonus": {"phrase_bonus": 0},
    "no cost": {"slot_cost": 0},
    "repeats allowed": {"repeats": True},
}
COLUMNS = ["bleu", "rouge_1", "rouge_2", "rouge_l", "aspect_coverage", "perplexity", "distinct"]


def trained(options, name, seed):
    folder = options.out / f"{name}-{seed}"
    command = [sys.executable, "-m", "evalkit", "train", options.corpus, "--system", *MODELS[name], "--out", folder]
    flags = ["--resume", f"--seed={seed}", f"--epochs={options.epochs}", f"--set=min_tokens={TOKENS}"]
    subprocess.run([*command, *flags], check=True, stdout=sys.stderr)
    return folder


def sentiment_gain(folder, reviews):
    """VADER's compound score with five stars, less that with one."""
    model, vader = ReviewModel.load(folder), SentimentIntensityAnalyzer()

    def mean(stars):
        written = model.write(reviews.assign(rating=stars))
        return np.mean([vader.polarity_scores(as_text(review))["compound"] for review in written])

    return mean(5) - mean(1)


def as_text(review):
    return text.written_out([word for sentence in review for word in sentence.words][:TOKENS])


def outputs_of(options, name, seed):
    kept = options.out / f"{name}-{seed}.parquet"
    if not kept.exists():
        corpus = load_review_corpus(options.corpus)
        system = trained(options, name, seed) if name in MODELS else name
        outputs = evalkit.generate(options.corpus, {name: str(system)})
        outputs["output"] = [text.written_out(text.tokens(output)[:TOKENS]) for output in outputs["output"]]
        outputs["output_aspects"] = mentions(corpus.aspects, outputs["output"])
        outputs["sentiment"] = sentiment_gain(system, corpus.part("test").head(100)) if name in MODELS else 0
        outputs.to_parquet(kept)
    return pd.read_parquet(kept)


def compare_systems(options):
    rows, ratings = [], []
    for name in [*MODELS, "generic"]:
        for seed in range(1 if name in [*options.once, "generic"] else options.seeds):
            outputs = outputs_of(options, name, seed)
            scores = evalkit.score(outputs, normalise=True).systems[name]
            rows.append({"system": name, **scores.values, "sentiment": outputs["sentiment"].iloc[0]})
            ratings.append(sentence_scores(outputs).query("metric == 'ROUGE-L'").assign(rater=f"seed {seed}"))
    by_system = pd.DataFrame(rows).groupby("system")
    table = by_system[[*COLUMNS, "length", "sentiment"]].mean().join(by_system["rouge_l"].agg(["min", "max", "size"]))
    print(table.sort_values("rouge_l", ascending=False).round(2).to_string())

    # A seed shifts all of a system's items together, as a rater's taste does.
    ratings = pd.concat(ratings)[["item", "system", "rater", "score"]]
    ratings = ratings[ratings.groupby("system")["rater"].transform("nunique") == options.seeds]
    result = evalkit.analyze(ratings, scale=(0, 100), margin=0.25, rater_effects="random", agreement=False)
    for pair in result.criteria["score"].pairs:
        if OURS in (pair.a, pair.b):
            low, high = pair.ci
            print(f"ROUGE-L, {pair.a} - {pair.b}: {pair.diff:.2f} [{low:.2f}, {high:.2f}], {pair.verdict}")


@torch.inference_mode()
def compare_searches(options):
    valid = load_review_corpus(options.corpus).part("valid").head(500)
    model = ReviewModel.load(trained(options, OURS, 0))
    network, codebook = model.network, model.network.codebook

    def show(label, written):
        outputs = pd.DataFrame({"item": valid["review_id"], "output": list(map(as_text, written))})
        outputs = outputs.assign(system=label, reference=valid["review"], task="review")
        scores = evalkit.score(outputs, normalise=True).systems[label].values
        symbols = [symbol for review in written for sentence in review for symbol in sentence.sketch or ["word"]]
        slots = np.mean([is_slot(part) for symbol in symbols for part in parts(symbol)])
        print(f"{label}: ROUGE-1 {scores['rouge_1']:.1f}, ROUGE-L {scores['rouge_l']:.1f}, slots {slots:.0%}")

    for label, changes in SEARCHES.items():
        changed = CoarseToFine(network.settings.model_copy(update=changes), codebook).eval()
        changed.load_state_dict(network.state_dict())
        show(label, replace(model, network=changed).write(valid))
    show("no sketch", ReviewModel.load(trained(options, "no-sketch", 0)).write(valid))

    batch = examples.ReviewExamples(valid, codebook, examples.targets(valid, codebook)).batch(np.arange(len(valid)))
    plans, sketches = ([row[: row.index(EOS)] for row in batch[part].tolist()] for part in ("aspects", "sketch"))
    show("the real sketches", network.fill(batch, list(zip(plans, sketches, strict=True))))


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("what", choices=["systems", "search"])
    parser.add_argument("corpus", type=Path)
    parser.add_argument("out", type=Path)
    parser.add_argument("--epochs", type=int, default=14)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--once", nargs="*", default=[], choices=MODELS, help="models that get one seed only")
    options = parser.parse_args()
    options.out.mkdir(exist_ok=True)
    (compare_systems if options.what == "systems" else compare_searches)(options)


if __name__ == "__main__":
    main()
