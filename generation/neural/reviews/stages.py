"""The three decoders of coarse-to-fine.

Each runs on through the whole review, so a sentence starts from the state that the last one left.
"""

import math

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence

from evalkit.generation.neural.layers.decoder import Conditions, Decoding
from evalkit.generation.neural.layers.encoder import Encoder
from evalkit.generation.neural.reviews.codebook import Codebook
from evalkit.generation.neural.reviews.examples import FIRST_ASPECT, STOP
from evalkit.generation.neural.reviews.settings import Settings
from evalkit.generation.neural.reviews.spelling import Spelling
from evalkit.generation.neural.reviews.writer import Guide, Writer, build_decoder, inputs_for
from evalkit.generation.neural.vocabulary import BOS, EOS, PAD, UNK
from evalkit.generation.product_reviews.sketches import is_slot, parts

_SLOT = PAD  # in place of a word to copy


class AspectDecoder(Writer):
    """In search, its guide holds the fewest sentences that a plan may have."""

    def restrict(self, scores: Tensor, history: Tensor, guide: Guide) -> Tensor:
        (fewest,) = guide
        scores[:, :, [PAD, UNK, BOS]] = -math.inf
        if not self.settings.repeats:
            scores = scores.scatter(2, history, -math.inf)
        can_go_on = scores[:, :, FIRST_ASPECT:].isfinite().any(2)
        scores[:, :, EOS].masked_fill_(can_go_on & (history.size(2) <= fewest), -math.inf)
        return scores


class SentenceDecoder(Writer):
    """Writes a sentence for each aspect in its guide: of sketch symbols or, in the ablation, of words."""

    aspect_boost: Tensor
    slots: Tensor
    unusable: Tensor

    def __init__(self, settings: Settings, codebook: Codebook, aspect_boost: Tensor) -> None:
        symbols = (codebook.symbols if settings.sketches else codebook.words).words
        aspects, size = aspect_boost.shape
        super().__init__(build_decoder(settings, size, memories=1), settings)
        self.spelling, self.max_tokens = Spelling(symbols), codebook.max_tokens
        slots = torch.tensor([symbol in codebook.fillers for symbol in symbols])
        unusable = torch.tensor(list(map(is_slot, symbols))) & ~slots  # no known word ever stood there
        unusable[[PAD, UNK]], unusable[[STOP, EOS]] = True, False
        for name, table in {"aspect_boost": aspect_boost, "slots": slots, "unusable": unusable}.items():
            self.register_buffer(name, table, persistent=False)
        if settings.aspects:
            self.aspects = nn.Embedding(aspects, settings.embedding)
            nn.init.normal_(self.aspects.weight, 1, 0.1)  # a factor, so it starts by changing little
            self.aspect_logits = nn.Linear(settings.embedding, size, bias=False)

    def places(self, tokens: Tensor) -> Tensor:
        return (tokens == STOP).cumsum(-1) - 1

    def predict(self, decoding: Decoding, tokens: Tensor, guide: Guide, side_by_side: bool) -> tuple[Tensor, Decoding]:
        if not guide:
            return super().predict(decoding, tokens, guide, side_by_side)
        (aspect,) = guide
        outputs, decoding = decoding.read(
            self.decoder.embedding(tokens) * self.aspects(aspect), side_by_side=side_by_side
        )
        by_aspect = self.aspect_logits(self.aspects.weight - 1) + self.aspect_boost
        return self.decoder.softmax.head(outputs) + _rows_of(by_aspect, aspect), decoding

    def restrict(self, scores: Tensor, history: Tensor, guide: Guide) -> Tensor:
        scores = self._by_words(scores, history).masked_fill(self.unusable, -math.inf)
        if not self.settings.repeats:
            scores = scores.masked_fill(self.spelling.repeats(history), -math.inf)
        between_sentences = history[:, :, -1] == STOP
        scores[:, :, STOP].masked_fill_(between_sentences, -math.inf)
        length = self.spelling.count_words(history)
        finished = length >= self.max_tokens
        if guide:
            finished |= guide[0] < FIRST_ASPECT
            scores[:, :, EOS] = -math.inf
        else:
            scores[:, :, EOS].masked_fill_((length < self.settings.min_tokens) | ~between_sentences, -math.inf)
        scores = scores.masked_fill(finished[:, :, None], -math.inf)
        scores[:, :, EOS].masked_fill_(finished, 0)
        return scores

    def _by_words(self, scores: Tensor, history: Tensor) -> Tensor:
        """By probability alone, search would shun phrases, which pay for several words at once, and favour slots,
        which pool the probability of many rare words."""
        bonus = self.settings.phrase_bonus * (self.spelling.lengths - 1).clamp(min=0)
        bonus = bonus.expand_as(scores).scatter(2, history, 0)  # once for each phrase, or lists would repeat it
        adjusted = scores + bonus - self.settings.slot_cost * self.slots
        return adjusted.clamp(max=0)  # search needs totals that only fall

    def costs(self, conditions: Conditions, targets: Tensor, guide: Guide = ()) -> Tensor:
        costs = super().costs(conditions, targets, guide)
        return costs.masked_fill(targets == EOS, 0) if guide else costs  # the aspects have said where the review ends


class SlotFiller(Writer):
    """The sketch encoder and the paper's sentence decoder. Words and phrases of the sketch are copied."""

    aspect_boost: Tensor
    spelling: Tensor
    lengths: Tensor
    fillers: Tensor

    def __init__(self, settings: Settings, codebook: Codebook, aspect_boost: Tensor) -> None:
        size, hidden, symbols = settings.embedding, settings.hidden, codebook.symbols.words
        super().__init__(build_decoder(settings, len(codebook.words.words), memories=1, guide=hidden), settings)
        options = settings.model_dump(include={"layers", "cell", "dropout"})
        self.symbols = nn.Embedding(len(symbols), size)
        self.encoder = Encoder(size, hidden, bidirectional=True, **options)
        self.with_symbol = nn.Linear(hidden + size, hidden)

        spelt = [[_SLOT] if is_slot(symbol) else codebook.words.encode(parts(symbol)) for symbol in symbols]
        spelt[PAD], spelt[STOP], spelt[EOS] = [], [], [EOS]
        tables = {
            "aspect_boost": aspect_boost,
            "spelling": pad_sequence([torch.tensor(ids, dtype=torch.long) for ids in spelt], batch_first=True),
            "lengths": torch.tensor([len(ids) for ids in spelt]),
            "fillers": codebook.indicator([codebook.fillers.get(symbol, []) for symbol in symbols]),
        }
        for name, table in tables.items():
            self.register_buffer(name, table, persistent=False)

    def guide(self, sketch: Tensor, aspects: Tensor, width: int) -> Guide:
        """For each of `width` words: the encoder's state, the symbol, the aspect and the word to copy, if any."""
        states, _ = self.encoder(self.decoder.dropout(self.symbols(sketch)), sketch != PAD)
        ends = self.lengths[sketch].cumsum(1)
        words = torch.arange(width, device=sketch.device).minimum(ends[:, -1:] - 1)  # <eos> goes on to the last
        places = torch.searchsorted(ends, words, right=True)
        symbols = sketch.gather(1, places)
        copies = self.spelling[symbols, words - ends.gather(1, places) + self.lengths[symbols]]
        sentences = (inputs_for(sketch) == STOP).cumsum(1).gather(1, places) - 1
        states = states.gather(1, places[:, :, None].expand(-1, -1, states.size(2)))
        return states, symbols, aspects.gather(1, sentences.clamp(max=aspects.size(1) - 1)), copies

    def places(self, tokens: Tensor) -> Tensor:
        return torch.arange(tokens.size(-1), device=tokens.device).expand(tokens.shape)

    def predict(self, decoding: Decoding, tokens: Tensor, guide: Guide, side_by_side: bool) -> tuple[Tensor, Decoding]:
        states, symbols, aspects, _ = guide
        inputs = torch.cat([self.decoder.embedding(tokens), states], 2)
        outputs, decoding = decoding.read(inputs, side_by_side=side_by_side)
        outputs = torch.tanh(self.with_symbol(torch.cat([outputs, self.symbols(symbols)], 2)))
        logits = self.decoder.softmax.head(outputs)
        return logits + self.aspect_boost.to(logits.dtype)[aspects], decoding

    def restrict(self, scores: Tensor, history: Tensor, guide: Guide) -> Tensor:
        _, symbols, _, copies = guide
        scores = scores.masked_fill(~self.fillers[symbols], -math.inf)
        return scores.scatter(2, copies[:, :, None], torch.where(copies == _SLOT, -math.inf, 0)[:, :, None])

    def costs(self, conditions: Conditions, targets: Tensor, guide: Guide = ()) -> Tensor:
        return super().costs(conditions, targets, guide).masked_fill(guide[-1] != _SLOT, 0)


def _rows_of(table: Tensor, ids: Tensor) -> Tensor:
    """`table[ids]`, as a product, whose gradient is far quicker than that of a look-up."""
    return nn.functional.one_hot(ids, len(table)).to(table.dtype) @ table
