"""The shared decoder with a guide: something more to read at each step, such as the sentence's aspect."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Self

import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy, pad

from evalkit.generation.neural.beam import beam_search
from evalkit.generation.neural.layers.decoder import Conditions, Decoder, Decoding
from evalkit.generation.neural.layers.softmax import Softmax
from evalkit.generation.neural.reviews.settings import Settings
from evalkit.generation.neural.vocabulary import BOS, EOS, PAD, UNK

Guide = tuple[Tensor, ...]  # each (B, places, ...)


def build_decoder(
    settings: Settings, size: int, *, context: int = 0, memories: int = 0, guide: int = 0, kind: type[Decoder] = Decoder
) -> Decoder:
    """For `size` kinds of token. The softmax has one level, since guides add to single words' logits."""
    return kind(
        nn.Embedding(size, settings.embedding),
        Softmax(settings.hidden, size, size),
        context=context or settings.hidden,
        memories=memories,
        guide=guide,
        alignment="mlp",
        **settings.model_dump(include={"hidden", "layers", "cell", "dropout"}),
    )


def inputs_for(targets: Tensor) -> Tensor:
    return pad(targets[:, :-1], (1, 0), value=BOS)


def token_costs(logits: Tensor, targets: Tensor) -> Tensor:
    """(B, T) negative log-likelihoods, 0 at padding."""
    return cross_entropy(logits.flatten(0, 1), targets.flatten(), ignore_index=PAD, reduction="none").view(
        targets.shape
    )


def forbid(scores: Tensor, history: Tensor, settings: Settings) -> Tensor:
    """The rules for words: no placeholder, no early end and, without `repeats`, no three tokens twice."""
    scores[:, :, [PAD, UNK, EOS] if history.size(2) <= settings.min_tokens else [PAD, UNK]] = -math.inf
    if not settings.repeats and history.size(2) > 2:
        scores.scatter_(2, earlier_followers(history), -math.inf)
    return scores


def earlier_followers(history: Tensor) -> Tensor:
    """Of tokens (B, K, T), those that followed the last two before, with padding in place of the others."""
    same_start = (history[:, :, :-2] == history[:, :, -2:-1]) & (history[:, :, 1:-1] == history[:, :, -1:])
    return history[:, :, 2:].masked_fill(~same_start, PAD)


def search(step: "Step", state: Any, like: Tensor, settings: Settings, max_length: int) -> list[list[int]]:
    """The best tokens for each row of `like`."""
    rows = torch.arange(len(like), device=like.device)
    start = _Search(step, state, rows.new_zeros(len(rows), 1, 0), rows, max_length)
    options = {"width": settings.beam, "max_length": max_length}
    found = beam_search(start, len(rows), **options, length_penalty=settings.length_penalty, device=like.device)
    return [best.tokens for best in found]


class Writer(nn.Module):
    """Writes plain text. A subclass says which place of the guide each step reads, and what it does with it."""

    def __init__(self, decoder: Decoder, settings: Settings) -> None:
        super().__init__()
        self.decoder, self.settings = decoder, settings

    def places(self, tokens: Tensor) -> Tensor:
        """For the step after each of the tokens (..., T)."""
        return torch.zeros_like(tokens)

    def predict(self, decoding: Decoding, tokens: Tensor, guide: Guide, side_by_side: bool) -> tuple[Tensor, Decoding]:
        """Logits (B, T, V), for tokens as in `Decoding.advance` and the guide at their places."""
        outputs, decoding = decoding.advance(tokens, side_by_side=side_by_side)
        return self.decoder.softmax.head(outputs), decoding

    def restrict(self, scores: Tensor, history: Tensor, guide: Guide) -> Tensor:
        """Log-probabilities (B, K, V) as search may use them after the tokens (B, K, T)."""
        scores[:, :, BOS] = -math.inf
        return forbid(scores, history, self.settings)

    def costs(self, conditions: Conditions, targets: Tensor, guide: Guide = ()) -> Tensor:
        """(B, T) negative log-likelihoods."""
        tokens, rows = inputs_for(targets), torch.arange(len(targets), device=targets.device)
        logits, _ = self.predict(self.decoder.begin(conditions), tokens, _at(guide, rows, self.places(tokens)), False)
        return token_costs(logits, targets)

    def write(self, conditions: Conditions, max_length: int, guide: Guide = ()) -> list[list[int]]:
        def step(decoding: Decoding, history: Tensor, rows: Tensor) -> tuple[Tensor, Decoding]:
            here = _at(guide, rows, self.places(history)[:, :, -1])
            logits, decoding = self.predict(decoding, history[:, :, -1], here, True)
            return self.restrict(logits.float().log_softmax(2), history, here), decoding

        return search(step, self.decoder.begin(conditions), conditions.summary, self.settings, max_length)


def _at(guide: Guide, rows: Tensor, places: Tensor) -> Guide:
    return tuple(part[rows[:, None], places.clamp(max=part.size(1) - 1)] for part in guide)


Step = Callable[[Any, Tensor, Tensor], tuple[Tensor, Any]]  # from a state, all tokens so far and the inputs' numbers


@dataclass(frozen=True)
class _Search:
    """Keeps each hypothesis's tokens, which guides and rules need."""

    advance: Step
    state: Any
    history: Tensor  # (B, K, T)
    rows: Tensor  # (B,)
    max_length: int

    def step(self, tokens: Tensor) -> tuple[Tensor, Self]:
        history = torch.cat([self.history, tokens[:, :, None]], 2)
        scores, state = self.advance(self.state, history, self.rows)
        if history.size(2) > self.max_length:  # whatever the rules, a text that is cut off is better than none
            scores[:, :, EOS] = scores[:, :, EOS].clamp(min=-1e4)
        return scores, replace(self, state=state, history=history)

    def select(self, inputs: Tensor, parents: Tensor) -> Self:
        history = self.history[inputs[:, None], parents]
        return replace(self, state=self.state.select(inputs, parents), history=history, rows=self.rows[inputs])
