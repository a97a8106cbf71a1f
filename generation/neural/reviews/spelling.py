"""Sketch symbols as the words that they stand for, so that search can hold them to the same rules as words."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn.functional import pad

from evalkit.generation.neural.reviews.examples import STOP
from evalkit.generation.neural.reviews.writer import earlier_followers
from evalkit.generation.neural.vocabulary import EOS, PAD
from evalkit.generation.product_reviews.sketches import parts


class Spelling(nn.Module):
    """A slot counts as one word."""

    words: Tensor  # (symbols, 3)
    lengths: Tensor
    phrases: Tensor  # the symbols of more than one word

    def __init__(self, symbols: Sequence[str]) -> None:
        super().__init__()
        ids = {symbols[PAD]: PAD}
        spelt = [[ids.setdefault(word, len(ids)) for word in parts(symbol)] for symbol in symbols]
        lengths = torch.tensor(list(map(len, spelt)))
        lengths[[PAD, STOP, EOS]] = 0
        words = torch.tensor([row + [PAD] * (3 - len(row)) for row in spelt])
        for name, table in {"words": words, "lengths": lengths, "phrases": (lengths > 1).nonzero()[:, 0]}.items():
            self.register_buffer(name, table, persistent=False)
        self.distinct_words = len(ids)

    def count_words(self, symbols: Tensor) -> Tensor:
        """Along the last dimension."""
        return self.lengths[symbols].sum(-1)

    def repeats(self, history: Tensor) -> Tensor:
        """(B, K, symbols): whether a symbol after these (B, K, T) would make three words in a row occur again."""
        spelt = self.words[history].flatten(2)
        padding_first = (spelt != PAD).to(torch.uint8).argsort(dim=2, stable=True)
        written = pad(spelt.gather(2, padding_first), (2, 0), value=PAD)
        again = self._by_first_word(written)
        again[:, :, self.phrases] |= self._by_later_words(written)
        again[:, :, [STOP, EOS]] = False
        return again

    def _by_first_word(self, written: Tensor) -> Tensor:
        used = written.new_zeros((*written.shape[:2], self.distinct_words), dtype=torch.bool)
        return used.scatter_(2, earlier_followers(written), True).index_select(2, self.words[:, 0])

    def _by_later_words(self, written: Tensor) -> Tensor:
        phrases = self.words[self.phrases].expand(*written.shape[:2], -1, -1)
        last = written[:, :, None, -1:].expand(-1, -1, len(self.phrases), -1)
        proposed, seen = self._trigrams(torch.cat([last, phrases], 3)), self._trigrams(written).sort(2).values
        places = torch.searchsorted(seen, proposed.flatten(2)).clamp(max=seen.size(2) - 1)
        return ((seen.gather(2, places).view_as(proposed) == proposed) & (phrases[..., 1:] != PAD)).any(3)

    def _trigrams(self, words: Tensor) -> Tensor:
        """A number for each three words in a row."""
        return (words[..., :-2] * self.distinct_words + words[..., 1:-1]) * self.distinct_words + words[..., 2:]
