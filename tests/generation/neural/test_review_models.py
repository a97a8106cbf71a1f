from dataclasses import replace
from itertools import product

import numpy as np
import pandas as pd
import pytest
import torch
from vaderSentiment.vaderSentiment import SentimentIntensityAnalyzer

from evalkit.errors import InputError
from evalkit.generation.neural.reviews import examples
from evalkit.generation.neural.reviews.codebook import Codebook
from evalkit.generation.neural.reviews.model import NETWORKS, ReviewModel, train_reviews
from evalkit.generation.neural.reviews.settings import choose_settings
from evalkit.generation.neural.reviews.spelling import Spelling
from evalkit.generation.neural.reviews.writer import inputs_for
from evalkit.generation.neural.training.loop import Run
from evalkit.generation.product_reviews.aspects import Aspects
from evalkit.generation.product_reviews.sketches import is_slot, parts
from evalkit.generation.product_reviews.store import ReviewCorpus

TINY = {"hidden": 32, "embedding": 16, "attribute": 8, "dropout": 0, "forget": 0, "precision": "float32"}
MODELS = {
    **{system: (system, {}) for system in NETWORKS},
    "coarse-to-fine": ("coarse-to-fine", {"min_sentences": 1}),
    "no-aspect": ("coarse-to-fine", {"aspects": False}),
    "no-sketch": ("coarse-to-fine", {"sketches": False, "min_sentences": 1}),
}


@pytest.fixture(scope="module")
def corpus():
    """The item decides the noun, the rating the verdict, and the user whether a second sentence follows."""
    rows = []
    for user, (item, aspect), (rating, verdict) in product(
        ["terse", "chatty"], [("cable", 1), ("strap", 2)], [(1, "awful"), (5, "great")]
    ):
        sentences = [(f"this {item} is {verdict} .", f"this {item} is <JJ> .", aspect)]
        sentences += [(f"i got a {item} today .", "i_got_a <NN> <RB> .", 3)] * (user == "chatty")
        tokens, sketch, aspects = zip(*sentences, strict=True)
        rows.append((user, item, rating, "\n".join(tokens), "\n".join(sketch), " ".join(map(str, aspects))))
    reviews = pd.DataFrame(rows, columns=["user_id", "item_id", "rating", "tokens", "sketch", "aspects"])
    reviews = pd.concat([reviews.assign(split=part, summary="", item_title="") for part in ("train", "valid")])
    aspects = Aspects(["cable", "strap", "today"], np.eye(3) * 0.7 + 0.1)
    vocabulary = sorted(set(" ".join(reviews["tokens"]).split()))
    return ReviewCorpus(reviews.reset_index(drop=True), vocabulary, aspects, {"rules": {"max_tokens": 14}})


def settings_of(name, **changes):
    system, own = MODELS[name]
    return system, choose_settings(system, "small", TINY | own | changes)


def untrained(corpus, name, **changes):
    system, settings = settings_of(name, **changes)
    torch.manual_seed(0)
    codebook, reviews = Codebook.of(corpus), corpus.part("train")
    histories, _ = examples.histories(reviews, codebook, 40)
    read = {"phrases": examples.phrases(reviews, codebook), **histories, **examples.targets(reviews, codebook)}
    batch = examples.ReviewExamples(reviews, codebook, read).batch(np.arange(8))
    return NETWORKS[system](settings, codebook), batch


def written_by(corpus, name, **changes):
    network, batch = untrained(corpus, name, **changes)
    with torch.inference_mode():
        return network.eval().write(batch)


def as_text(review):
    return " ".join(word for sentence in review for word in sentence.words)


@pytest.fixture(scope="module", params=MODELS)
def model(request, corpus, tmp_path_factory):
    folder = tmp_path_factory.mktemp("model")
    # TransNets' student chases a teacher that is still learning, which takes smaller steps.
    pace = {"epochs": 8, "learning_rate": 0.008, "history_tokens": 40} if request.param == "transnets" else {}
    system, settings = settings_of(request.param, **{"epochs": 5, "batch_size": 8, "learning_rate": 0.02} | pace)
    often = pd.concat([corpus.part("train")] * 24 + [corpus.part("valid")], ignore_index=True)
    train_reviews(replace(corpus, reviews=often), system, settings, 0, Run(folder))
    return ReviewModel.load(folder)


def test_each_model_learns_a_tiny_set_by_heart(model, corpus):
    reviews = corpus.part("valid")
    written = model.write(reviews.drop(columns=["tokens", "sketch", "aspects"]))
    assert list(map(as_text, written)) == reviews["tokens"].str.replace("\n", " ").tolist()
    assert model.costs(reviews).sum(axis=1).max() < 1


def test_the_rating_decides_the_sentiment_for_known_and_unseen_users(model):
    for user, item in [("terse", "cable"), ("stranger", "strap"), ("stranger", "novelty")]:
        requests = pd.DataFrame({"user_id": user, "item_id": item, "rating": [1, 5], "summary": "", "item_title": ""})
        low, high = (SentimentIntensityAnalyzer().polarity_scores(as_text(each)) for each in model.write(requests))
        assert low["compound"] < 0 < high["compound"]


@pytest.mark.parametrize("name", ["coarse-to-fine", "no-aspect"])
def test_even_an_untrained_model_follows_its_sketches(corpus, name):
    reviews = written_by(corpus, name, repeats=True, phrase_bonus=0, slot_cost=0)
    sentences = [sentence for review in reviews for sentence in review]
    pairs = [
        pair
        for sentence in sentences
        for pair in zip((part for symbol in sentence.sketch for part in parts(symbol)), sentence.words, strict=True)
    ]
    fillers = {"<JJ>": ["awful", "great"], "<NN>": ["cable", "strap"], "<RB>": ["today"]}
    assert {is_slot(part) for part, _ in pairs} == {True, False}
    assert all(word in fillers.get(part, [part]) for part, word in pairs)


def test_the_bonus_brings_phrases_and_the_cost_keeps_slots_out(corpus):
    def counts(**changes):
        reviews = written_by(corpus, "coarse-to-fine", **changes)
        symbols = [symbol for review in reviews for sentence in review for symbol in sentence.sketch]
        uses = [sum(sentence.sketch.count("i_got_a") for sentence in review) for review in reviews]
        return uses, sum(map(is_slot, symbols))

    assert 0 in counts(phrase_bonus=0, slot_cost=0)[0]
    assert counts(phrase_bonus=5, slot_cost=0)[0] == [1] * 8
    assert counts(phrase_bonus=0, slot_cost=20)[1] == 0 < counts(phrase_bonus=0, slot_cost=0)[1]


def test_a_phrase_earns_its_bonus_once(corpus):
    network, _ = untrained(corpus, "coarse-to-fine", phrase_bonus=2, repeats=True)
    phrase, word = network.codebook.symbols.encode(["i_got_a", "this"])
    history = torch.tensor([[[examples.STOP, word], [examples.STOP, phrase]]])
    scores = torch.full((1, 2, len(network.codebook.symbols.words)), -9.0)

    ranked = network.sentence_decoder.restrict(scores, history, ())

    assert ranked[0][:, [phrase, word]].tolist() == [[-5, -9], [-9, -9]]


@pytest.mark.parametrize("name", ["coarse-to-fine", "no-aspect"])
def test_phrases_carry_a_review_at_most_two_words_past_the_longest_length(corpus, name):
    reviews = written_by(corpus, name, phrase_bonus=50, repeats=True, min_tokens=10_000)
    assert 14 <= max(len(as_text(review).split()) for review in reviews) <= 16


def test_a_symbol_is_a_repeat_exactly_if_its_words_are():
    symbols = ["<pad>", "<unk>", "<sos>", "<eos>", "a", "b", "<NN>", "a_b", "b_a", "b_b", "a_b_a", "b_b_a"]
    history = torch.randint(4, len(symbols), (60, 3, 4), generator=torch.Generator().manual_seed(0))
    history[:, :, 0] = history[::3, :, 2] = examples.STOP

    def repeats(before, symbol):
        old = [word for each in before for word in parts(symbols[each])]
        new = old[-2:] + parts(symbol)
        return bool(set(zip(old, old[1:], old[2:], strict=False)) & set(zip(new, new[1:], new[2:], strict=False)))

    expected = [[[repeats(row, symbol) for symbol in symbols[4:]] for row in rows] for rows in history.tolist()]
    assert Spelling(symbols).repeats(history)[:, :, 4:].tolist() == expected
    assert 0.1 < np.mean(expected) < 0.9


def test_min_tokens_lengthens_the_short_reviews_and_leaves_the_others(model, corpus):
    reviews = corpus.part("valid")
    settings = model.network.settings.model_copy(update={"min_tokens": 7})
    network = NETWORKS[model.card.system](settings, model.network.codebook).eval()
    network.load_state_dict(model.network.state_dict())

    before, after = (list(map(as_text, each.write(reviews))) for each in (model, replace(model, network=network)))

    assert min(len(text.split()) for text in before) == 5
    assert min(len(text.split()) for text in after) >= 7
    assert after[4:] == before[4:]


@pytest.mark.parametrize("name", MODELS)
def test_mixed_precision_gives_nearly_the_same_loss_and_finite_gradients(corpus, name):
    network, batch = untrained(corpus, name)
    with torch.autocast("cpu", torch.bfloat16):
        mixed = network(batch)[0]
    mixed.backward()
    gradients = [weights.grad for weights in network.parameters() if weights.grad is not None]

    assert mixed.item() == pytest.approx(network(batch)[0].item(), rel=0.02)
    assert gradients and all(each.isfinite().all() for each in gradients)


def test_only_slots_cost_anything_given_the_sketch_and_the_boost_favours_the_aspects_words(corpus):
    def costs(boost):
        network, batch = untrained(corpus, "coarse-to-fine", boost=boost)
        guide = network.slot_filler.guide(batch["sketch"], batch["aspects"], batch["words"].size(1))
        return network.slot_filler.costs(network.context(batch), batch["words"], guide)[-1]

    plain, boosted = costs(0), costs(10)  # this strap is GREAT . i got a STRAP TODAY .
    assert plain.nonzero().flatten().tolist() == [3, 8, 9]
    assert boosted[9] < plain[9] and boosted[3] > plain[3]


def test_the_stages_train_one_after_the_other_and_then_together(corpus):
    network, batch = untrained(corpus, "coarse-to-fine", staged=0.8)
    decoders, learning = ["aspect_decoder", "sentence_decoder", "slot_filler"], []
    for step in (0, 2, 6, 8):
        network.zero_grad()
        network.set_step(step, 10)
        network(batch)[0].backward()
        learning.append([name for name in decoders if next(getattr(network, name).parameters()).grad is not None])
    assert learning == [*([name] for name in decoders), decoders]


def test_leakgan_gives_a_text_the_same_likelihood_word_by_word_as_in_one_pass(corpus):
    network, batch = untrained(corpus, "leakgan")
    state, words, total = network.eval().begin(network.context(batch)), batch["words"], torch.zeros(8)
    for before, word in zip(inputs_for(words).T, words.T, strict=True):
        scores, state = state.step(before[:, None])
        total -= torch.where(word > 0, scores[torch.arange(8), 0, word], 0)
    torch.testing.assert_close(total, network.costs(batch)["words"])


def test_leakgans_discriminator_and_rewards_join_training_when_they_should(corpus):
    def gradients(step):
        network, batch = untrained(corpus, "leakgan", staged=0.5, adversarial_every=2)
        network.set_step(step, 10)
        network(batch)[0].backward()
        return network.discriminator.verdict.weight.grad, network.actions.weight.grad, network.goal.weight.grad

    plain, pretraining, adversarial = gradients(1), gradients(2), gradients(6)
    assert plain[0] is None and pretraining[0].any()
    assert all(map(torch.equal, plain[1:], pretraining[1:])) and not any(map(torch.equal, plain[1:], adversarial[1:]))


def test_transnets_never_reads_a_review_in_its_own_history(corpus):
    codebook, train = Codebook.of(corpus), corpus.part("train").iloc[[0, 3, 4]]
    by_review, _ = examples.histories(train, codebook, 20)
    read = [codebook.words.decode(row[row > 3]) for row in by_review["user_history"].padded(np.arange(3))]
    assert list(map(" ".join, read)) == ["this strap is great .", "this cable is awful .", ""]


@pytest.mark.parametrize("name", ["coarse-to-fine", "leakgan"])
def test_a_run_stopped_within_a_stage_resumes_to_the_same_weights(corpus, tmp_path, name):
    system, settings = settings_of(name, epochs=2, batch_size=2, staged=0.6, forget=0.3)
    train_reviews(corpus, system, settings, 0, Run(tmp_path / "whole"))
    for run in (Run(tmp_path / "parts", deadline=0), Run(tmp_path / "parts", deadline=0), Run(tmp_path / "parts")):
        train_reviews(corpus, system, settings, 0, run)
    whole, resumed = (ReviewModel.load(tmp_path / each).network.state_dict() for each in ("whole", "parts"))
    torch.testing.assert_close(whole, resumed, rtol=0, atol=0)


def test_a_setting_of_another_system_is_refused():
    with pytest.raises(InputError, match="sketches is for coarse-to-fine, not gc2s"):
        choose_settings("gc2s", "small", {"sketches": "false"})
