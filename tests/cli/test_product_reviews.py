"""The second task from the command line, with the real tagger, on fictional reviews."""

import json
import math
import shutil
import sys
from importlib.util import find_spec
from itertools import product

import pandas as pd
import pytest
import torch
from invented_reviews import invented_reviews
from nltk.translate.bleu_score import corpus_bleu
from statsmodels.stats.inter_rater import cohens_kappa
from studies import Study, run
from visitors import arrive

import evalkit
from evalkit.generation.product_reviews import sketches, text

TINY = [f"--set={change}" for change in ("hidden=16", "embedding=8", "attribute=4", "precision=float32")]
THINGS = {"cable": "carries the signal", "strap": "hugs my shoulder", "tuner": "shows the pitch"}
VERDICTS = ["awful", "poor", "average", "good", "superb"]


def read(path):
    return pd.read_csv(path, dtype=str, keep_default_na=False)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Holds reviews.json, the corpus made of it, and the models coarse-to-fine and gc2s."""
    if find_spec("en_core_web_sm") is None:
        pytest.skip("needs spaCy's English model")
    torch.set_num_threads(1)
    folder = tmp_path_factory.mktemp("products")
    rows = [
        (f"user{user}", thing, stars, f"This {thing} {does} &amp; is {verdict}.I used it for {user + 2} weeks.")
        for user, (thing, does), (stars, verdict) in product(range(8), THINGS.items(), enumerate(VERDICTS, 1))
    ]
    rows += [rows[0], ("user1", *rows[0][1:]), ("user0", "cable", 3, ""), ("user0", "cable", 3, "long " * 101)]
    rows += [("newcomer", "cable", 3, "My first review."), ("user0", "cable", 3, "She quickly restrung the banjo.")]
    reviews = pd.DataFrame(rows, columns=["reviewerID", "asin", "overall", "reviewText"])
    reviews.to_json(folder / "reviews.json", orient="records", lines=True)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(sketches, "PHRASES", 4)  # or so small a corpus would have no slots
        patch.setattr(sketches, "FREQUENT_WORDS", 4)
        made = run("prepare", folder / "reviews.json", "--task=review", "--aspects=3", "--out", folder / "corpus")
    assert made.status == 0 and "Aspects" in made.out, made.err
    for system in ("coarse-to-fine", "gc2s"):
        trained = run("train", folder / "corpus", "--system", system, "--out", folder / system, "--epochs=3", *TINY)
        assert trained.status == 0, trained.err
    return folder


@pytest.fixture(scope="module")
def outputs(folder):
    systems = [f"--system={system}" for system in (folder / "coarse-to-fine", folder / "gc2s", "real")]
    made = run("generate", folder / "corpus", *systems, "--n=10", "--show-plan", "--out", folder / "outputs.csv")
    assert made.status == 0 and "not for posting" in made.out, made.err
    return folder / "outputs.csv"


def test_prepare_filters_splits_and_sketches_as_the_paper_does(folder):
    summary = json.loads((folder / "corpus" / "corpus.json").read_text())["summary"]
    reviews = pd.read_parquet(folder / "corpus" / "product_reviews.parquet")

    assert summary["dropped"] == {"empty": 1, "rare user or item": 1, "repeated": 1, "too long": 1}
    assert reviews.groupby("split")["tokens"].nunique().to_dict() == {"train": 97, "valid": 12, "test": 12}
    assert reviews.groupby("tokens")["split"].nunique().max() == 1
    assert reviews["sketch"][reviews["review"].str.contains("banjo")].item() == "<PRP> <RB> <VBD> <DT> <NN> ."
    assert (reviews["aspects"].str.split().str.len() == reviews["tokens"].str.count("\n") + 1).all()
    assert (folder / "corpus" / "aspects.txt").read_text().count("\n") == 3


def test_generate_marks_what_is_generated_and_shows_each_sentences_plan(outputs):
    rows = read(outputs).set_index("system")
    assert rows.groupby("system")["generated"].agg(set).to_dict() == {
        **{"coarse-to-fine": {"yes"}, "gc2s": {"yes"}, "real": {"no"}}
    }
    assert rows.loc["real", "output"].str.fullmatch(r"This .* & is \w+\. I used it for \d weeks\.|She .*").all()
    for row in rows.loc["coarse-to-fine"].itertuples():
        aspects, _, sentences = zip(*(line.split(" → ") for line in row.plan.splitlines()), strict=True)
        assert " ".join(text.written_out(sentence.split()) for sentence in sentences) == row.output
        assert len(set(aspects)) == len(aspects)


def test_score_matches_nltk_and_the_training_loops_loss(folder, outputs):
    result = run("score", outputs, "--normalise", "--json").json()
    ours, rows = result["systems"]["coarse-to-fine"], read(outputs).query("system == 'coarse-to-fine'")
    texts, golds = (rows[column].map(text.tokens).tolist() for column in ("output", "reference"))

    assert ours["bleu_1"] == pytest.approx(100 * corpus_bleu([[gold] for gold in golds], texts, weights=[1]))
    assert 1 < ours["perplexity_given_plan"] < ours["perplexity"]
    assert result["systems"]["real"]["perplexity"] is None and result["systems"]["real"]["aspect_coverage"] == 100
    assert any("coarse-to-fine is conditioned on" in note and "sketches" in note for note in result["warnings"])

    from evalkit.generation.neural.reviews.model import ReviewModel
    from evalkit.generation.neural.training.folder import read_model
    from evalkit.generation.product_reviews.store import load_review_corpus

    valid = load_review_corpus(folder / "corpus").part("valid")
    loss = (
        ReviewModel.load(folder / "gc2s").costs(valid)["words"].sum()
        / (valid["tokens"].str.split().str.len() + 1).sum()
    )
    assert loss == pytest.approx(min(read_model(folder / "gc2s")[1].valid_losses), rel=1e-4)


def test_perplexity_and_coverage_add_up_over_outputs():
    columns = ["item", "log_loss", "reference_tokens", "output_aspects", "reference_aspects"]
    rows = pd.DataFrame([("a", 6, 2, "1 2 10", "1 3"), ("b", 4, 3, "none", "2 3")], columns=columns)
    scores = evalkit.score(rows.assign(system="s", output="x", reference="y", task="review")).systems["s"]
    assert (scores.perplexity, scores.aspects, scores.aspect_coverage) == pytest.approx((math.exp(2), 1.5, 25))


def test_a_table_of_unseen_users_and_items_is_written_for(folder):
    requests = pd.DataFrame({"user_id": ["007", "user0"], "item_id": ["cable", "kazoo"], "rating": [1, 5]})
    systems = {"model": str(folder / "coarse-to-fine"), "own": lambda request: f"{request.stars} for {request.item_id}"}
    written = evalkit.generate(requests, systems)
    assert written["user_id"].tolist() == ["007", "007", "user0", "user0"] and (written["output"] != "").all()
    assert written["output"][1::2].tolist() == ["1 for cable", "5 for kazoo"] and not written.attrs["warnings"]
    assert "flatters" in " ".join(evalkit.generate(folder / "reviews.json", str(folder / "gc2s")).attrs["warnings"])


def test_the_floor_is_one_training_review_for_every_item(folder):
    written = evalkit.generate(folder / "corpus", "generic")
    train = pd.read_parquet(folder / "corpus" / "product_reviews.parquet").query("split == 'train'")

    (review,) = set(written["output"])
    assert text.tokens(review) in train["tokens"].str.split().tolist()
    assert set(written["generated"]) == {"yes"}


def test_a_finished_model_writes_longer_reviews_without_training_again(folder, tmp_path):
    model = shutil.copytree(folder / "gc2s", tmp_path / "gc2s")
    flags = ["--system=gc2s", "--epochs=3", *TINY, "--resume", "--set=min_tokens=60"]
    assert run("train", folder / "corpus", "--out", model, *flags).status == 0

    before, after = (evalkit.generate(folder / "corpus", str(each)) for each in (folder / "gc2s", model))

    assert before["output"].map(text.tokens).str.len().max() < 50 < after["output"].map(text.tokens).str.len().min()
    assert after["log_loss"].equals(before["log_loss"])


def test_replicate_sets_the_models_beside_the_floor_at_one_length(folder, tmp_path):
    skipped = [f"--skip={name}" for name in ("transnets", "gc2s", "attr2seq", "leakgan", "expansionnet")]
    flags = ["--table=3", "--epochs=1", "--set=min_tokens=12", *TINY, *skipped, "--json"]

    systems = run("replicate", folder / "corpus", "--out", tmp_path, *flags).json()["tables"]["3"]["scores"]["systems"]

    assert systems["generic"]["perplexity"] is None and systems["generic"]["rouge_1"] > 40
    assert systems["coarse-to-fine"]["length"] >= 12
    assert "| generic | – |" in (tmp_path / "tables.md").read_text(encoding="utf-8")


def test_outputs_made_elsewhere_are_marked_and_scored(folder, outputs, tmp_path):
    read(outputs).query("system == 'real'")[["item"]].assign(output="Fine.").to_csv(tmp_path / "mine.csv", index=False)
    written = evalkit.generate(folder / "corpus", f"file:{tmp_path / 'mine.csv'}")
    assert written["generated"].tolist() == ["yes"] * 10
    assert evalkit.score(written).systems["mine"].aspect_coverage == 0


def test_the_fluency_study_runs_from_outputs_to_a_report_with_kappa(outputs, tmp_path):
    study, real = Study(tmp_path), set(read(outputs)["reference"])
    assert study.run("init", outputs, "--preset=review-fluency").status == 0
    for name, divisor in {"ann": 2, "bo": 3}.items():
        visitor = arrive(study, name).finish(lambda text, _, by=divisor: 1 + len(text) % by + 2 * (text in real))
        assert not any(word in page.text for page in visitor.seen for word in ("gc2s", "coarse-to-fine", "aspect"))

    ratings = study.ratings()
    assert len(ratings) == study.status()["target"] == 10 * 3 * 2 and ratings["note"].str.contains("generated").all()
    paired = ratings.drop_duplicates("judgement").pivot(index=["item", "system"], columns="rater", values="score")
    counts = pd.crosstab(paired["ann"], paired["bo"]).reindex(index=range(1, 6), columns=range(1, 6), fill_value=0)
    kappa = study.run("analyze", "--json").json()["criteria"]["fluency"]["agreement"]["cohen_kappa"]["value"]
    assert kappa == pytest.approx(cohens_kappa(counts.to_numpy()).kappa)
    assert study.run("report", "--out", tmp_path / "report.md").status == 0
    report = (tmp_path / "report.md").read_text(encoding="utf-8")
    assert all(words in report for words in ("Cohen", "Generated output", "not for posting"))


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("prepare reviews.json --task review --min-reviews 99 --out new", "need 99 such reviews each (--min-reviews)"),
        ("prepare reviews.json --task review --test-size 120 --out new", "leave none for training"),
        ("prepare reviews.json --task review --aspects 99 --out new", "too few for 99 aspects"),
        ("prepare reviews.json --aspects 5 --out new", "Add --task review"),
        ("train corpus --system seq2seq --out new", "prepared for the task review"),
        ("generate corpus --system ir-response --out new.csv", "does not write product reviews"),
        ("generate reviews.json --system generic --out new.csv", "Give a folder made by prepare"),
        ("generate corpus --system leakgan --out new.csv", "must be trained first"),
        ("generate corpus --system gc2s --n 99 --out new.csv", "--n 99 is more than"),
        ("generate corpus --system gc2s --unanswered --out new.csv", "are for replies"),
    ],
)
def test_a_mistake_is_refused_and_writes_nothing(folder, monkeypatch, command, message):
    monkeypatch.chdir(folder)
    refused = run(*command.split())
    assert refused.status == 2 and message in refused.err
    assert not list(folder.glob("new*"))


def test_a_review_model_refuses_a_corpus_of_replies(folder, tmp_path):
    invented_reviews().to_csv(tmp_path / "apps.csv")
    assert run("prepare", tmp_path / "apps.csv", "--out", tmp_path / "replies").status == 0
    refused = run("generate", tmp_path / "replies", "--system", folder / "gc2s", "--out", tmp_path / "outputs.csv")
    assert refused.status == 2 and "prepared for the task reply" in refused.err


@pytest.mark.parametrize(("absent", "remedy"), [("spacy", "'.[reviews]'"), ("en_core_web_sm", "spacy download")])
def test_a_missing_tagger_names_its_install_line(monkeypatch, tmp_path, absent, remedy):
    monkeypatch.setitem(sys.modules, absent, None)
    refused = run("prepare", tmp_path / "reviews.json", "--task=review", "--out", tmp_path / "corpus")
    assert refused.status == 2 and remedy in refused.err
