"""Coarse-to-fine decoding: first a review's aspects, then a sketch for each, then the words for the sketches' slots."""

from collections.abc import Iterable
from itertools import accumulate, groupby

import torch
from torch import Tensor
from torch.nn.functional import pad
from torch.nn.utils.rnn import pad_sequence

from evalkit.generation.neural.layers.decoder import Conditions
from evalkit.generation.neural.reviews.codebook import Codebook
from evalkit.generation.neural.reviews.context import ContextEncoder
from evalkit.generation.neural.reviews.examples import FIRST_ASPECT, STOP, Batch
from evalkit.generation.neural.reviews.network import Network, Sentence, total
from evalkit.generation.neural.reviews.settings import Settings
from evalkit.generation.neural.reviews.stages import AspectDecoder, SentenceDecoder, SlotFiller
from evalkit.generation.neural.reviews.writer import build_decoder
from evalkit.generation.neural.vocabulary import EOS, PAD
from evalkit.generation.product_reviews.sketches import parts

_STAGES = {"aspects": 1, "sketch": 4, "words": 3}  # each one's part of the staged updates

Outline = tuple[list[int], list[int]]  # a review's aspects, and its sketch or, in the ablation, its words


class CoarseToFine(Network):
    def __init__(self, settings: Settings, codebook: Codebook) -> None:
        super().__init__(settings, codebook)
        boost = settings.boost * pad(codebook.word_probabilities, (0, 0, FIRST_ASPECT, 0))  # λθ, by aspect id
        self.context = ContextEncoder(settings, codebook, attended=True)
        if settings.aspects:
            self.aspect_decoder = AspectDecoder(build_decoder(settings, len(boost), memories=1), settings)
        if settings.sketches:
            no_boost = torch.zeros(len(boost), len(codebook.symbols.words))
            self.sentence_decoder = SentenceDecoder(settings, codebook, no_boost)
            self.slot_filler = SlotFiller(settings, codebook, boost)
        else:
            self.sentence_decoder = SentenceDecoder(settings, codebook, boost)
        present = {"aspects": settings.aspects, "sketch": settings.sketches, "words": True}
        self.stages = [stage for stage in _STAGES if present[stage]]

    def costs(self, batch: Batch) -> dict[str, Tensor]:
        return self._costs(batch, self.stages)

    def objective(self, batch: Batch) -> Tensor:
        return total(self._costs(batch, self.stages_in_training()))

    def stages_in_training(self) -> list[str]:
        """One after the other, and then all together."""
        ends = list(accumulate(_STAGES[stage] for stage in self.stages))
        for stage, end in zip(self.stages, ends, strict=True):
            if self.share_done < self.settings.staged * end / ends[-1]:
                return [stage]
        return self.stages

    def _costs(self, batch: Batch, stages: list[str]) -> dict[str, Tensor]:
        context, words, costs = self.context(batch), batch["words"], {}
        aspects = batch["aspects"] if self.settings.aspects else torch.full_like(batch["aspects"], PAD)
        guide = (aspects,) if self.settings.aspects else ()
        if "aspects" in stages:
            costs["aspects"] = self.aspect_decoder.costs(context, aspects)
        if "sketch" in stages:
            costs["sketch"] = self.sentence_decoder.costs(context, batch["sketch"], guide)
        if "words" in stages and self.settings.sketches:
            slots = self.slot_filler.guide(batch["sketch"], aspects, words.size(1))
            costs["words"] = self.slot_filler.costs(context, words, slots)
        elif "words" in stages:
            costs["words"] = self.sentence_decoder.costs(context, batch["sentences"], guide)
        return {stage: by_token.sum(1) for stage, by_token in costs.items()}

    def write(self, batch: Batch) -> list[list[Sentence]]:
        return self.fill(batch, self._outlines(batch, self.settings.min_sentences))

    def fill(self, batch: Batch, outlines: list[Outline]) -> list[list[Sentence]]:
        if not self.settings.sketches:
            return [self._sentences(plan, words, None) for plan, words in outlines]
        context = self.context(batch)
        aspects, sketch = (_padded(part, context) for part in zip(*outlines, strict=True))
        width = int(self.slot_filler.lengths[sketch].sum(1).max())
        filled = self.slot_filler.write(context, width, self.slot_filler.guide(sketch, aspects, width))
        return [self._sentences(*outline, words) for outline, words in zip(outlines, filled, strict=True)]

    def _outlines(self, batch: Batch, fewest_sentences: int) -> list[Outline]:
        context, codebook = self.context(batch), self.codebook
        most = codebook.max_tokens + codebook.max_sentences
        if not self.settings.aspects:
            return [([], symbols) for symbols in self.sentence_decoder.write(context, most)]
        fewest = torch.full_like(batch["user"][:, None], fewest_sentences)
        plans = self.aspect_decoder.write(context, codebook.max_sentences, (fewest,))
        written = self.sentence_decoder.write(context, most, (_padded(plans, context),))
        outlines = list(zip(plans, written, strict=True))

        # Drawing sentences out fills them with lists, so a review that is too short gets one more.
        lengths = self.sentence_decoder.spelling.count_words(_padded(written, context)).tolist()
        wanted = min(self.settings.min_tokens, codebook.max_tokens)
        short = [row for row, plan in enumerate(plans) if lengths[row] < wanted and len(plan) >= fewest_sentences]
        if short:
            longer = self._outlines({name: values[short] for name, values in batch.items()}, fewest_sentences + 1)
            for row, outline in zip(short, longer, strict=True):
                outlines[row] = outline
        return outlines

    def _sentences(self, plan: list[int], written: list[int], filled: list[int] | None) -> list[Sentence]:
        lines = [list(ids) for stop, ids in groupby(written, lambda token: token == STOP) if not stop]
        words, sentences = iter(self.codebook.words.decode(filled or [])), []
        for number, line in enumerate(lines):
            aspect = plan[number] - FIRST_ASPECT + 1 if plan else None
            if filled is None:
                sentences.append(Sentence(self.codebook.words.decode(line), aspect))
            else:
                sketch = self.codebook.symbols.decode(line)
                sentences.append(Sentence([next(words) for symbol in sketch for _ in parts(symbol)], aspect, sketch))
        return sentences


def _padded(rows: Iterable[list[int]], context: Conditions) -> Tensor:
    ended = [torch.tensor([*row, EOS], device=context.summary.device) for row in rows]
    return pad_sequence(ended, batch_first=True, padding_value=PAD)
