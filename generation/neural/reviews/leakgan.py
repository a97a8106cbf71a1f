"""LeakGAN (Guo et al., 2018): a discriminator leaks its features to a manager, which sets goals for a worker."""

import math
from dataclasses import dataclass, replace
from typing import Self

import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits, cosine_similarity, normalize, pad

from evalkit.generation.neural.layers.decoder import Conditions, Decoding
from evalkit.generation.neural.layers.encoder import recurrent_layer
from evalkit.generation.neural.reviews.codebook import Codebook
from evalkit.generation.neural.reviews.context import ContextEncoder
from evalkit.generation.neural.reviews.examples import Batch
from evalkit.generation.neural.reviews.network import Network, Sentence, unreported
from evalkit.generation.neural.reviews.settings import Settings
from evalkit.generation.neural.reviews.writer import build_decoder, forbid, inputs_for, search, token_costs
from evalkit.generation.neural.vocabulary import BOS, EOS, PAD

_WIDEST, _FILTERS, _WORD_SIZE = 4, 16, 32  # of the discriminator, which has as many filters of each width
_FEATURES = _WIDEST * _FILTERS
_HORIZON = 4  # c: the steps that a goal looks ahead
_GOAL_SIZE = 16  # k
_SAMPLES = 16  # reviews in an adversarial update
_SHARPNESS = 12.0  # δ, of the rescaled rewards


class Discriminator(nn.Module):
    """A text CNN with a highway layer. Its filters look back, so one pass gives the features of every prefix."""

    reach: Tensor

    def __init__(self, words: int) -> None:
        super().__init__()
        self.words = nn.Embedding(words, _WORD_SIZE, padding_idx=PAD)
        self.filters = nn.Linear(_WIDEST * _WORD_SIZE, _FEATURES)
        reach = torch.ones(_WIDEST, _WIDEST).triu().repeat_interleave(_FILTERS, 0).repeat_interleave(_WORD_SIZE, 1)
        self.register_buffer("reach", reach, persistent=False)
        self.highway = nn.Linear(_FEATURES, 2 * _FEATURES)
        self.verdict = nn.Linear(_FEATURES, 1)

    def responses(self, windows: Tensor) -> Tensor:
        """(..., features) for the last tokens (..., widest)."""
        found = nn.functional.linear(
            self.words(windows).flatten(-2), self.filters.weight * self.reach, self.filters.bias
        )
        return found.relu() * (windows[..., -1:] != PAD)

    def features(self, maxima: Tensor) -> Tensor:
        changed, gate = self.highway(maxima).chunk(2, -1)
        return torch.lerp(maxima, changed.relu(), gate.sigmoid())

    @torch.no_grad()
    def leak(self, texts: Tensor) -> Tensor:
        """f (B, T + 1, features): before each token of the texts (B, T), and after the last."""
        return self.features(self.responses(_windows(texts)).cummax(1).values).float()

    def forward(self, texts: Tensor) -> Tensor:
        """The logit (B,) that each text is real."""
        logits: Tensor = self.verdict(self.features(self.responses(_windows(texts)).amax(1)))
        return logits.squeeze(1).float()


class LeakGAN(Network):
    def __init__(self, settings: Settings, codebook: Codebook) -> None:
        super().__init__(settings, codebook)
        size, hidden = len(codebook.words.words), settings.hidden
        self.context = ContextEncoder(settings, codebook, attended=False)
        self.discriminator = Discriminator(size)
        self.manager = recurrent_layer("lstm", _FEATURES, hidden)
        self.goal = nn.Linear(hidden, _FEATURES)
        self.worker = build_decoder(settings, size)
        self.goal_embedding = nn.Linear(_FEATURES, _GOAL_SIZE, bias=False)  # ψ
        self.actions = nn.Linear(hidden, hidden * _GOAL_SIZE)  # O, before the output layer widens it to all words

    def costs(self, batch: Batch) -> dict[str, Tensor]:
        return {"words": self._follow(self.context(batch), batch["words"])[0].sum(1)}

    def objective(self, batch: Batch) -> Tensor:
        context, real = self.context(batch), batch["words"]
        costs, goals, features = self._follow(context, real)
        others = -(_foresight(goals, features) * (real != PAD)).sum()
        if self.step % self.settings.adversarial_every == 0:
            few = Conditions(context.summary[:_SAMPLES], [])
            fake = self._sample(few.summary, real[:_SAMPLES], torch.zeros_like(real[:_SAMPLES, 0]))
            logits = torch.cat([self.discriminator(real[:_SAMPLES]), self.discriminator(fake)])
            is_real = (torch.arange(len(logits), device=real.device) < len(fake)).float()
            others = others + binary_cross_entropy_with_logits(logits, is_real, reduction="sum")
            if self.share_done >= self.settings.staged:
                others = others + self._policy_loss(few, fake)
        return costs.sum() + unreported(others)

    def write(self, batch: Batch) -> list[list[Sentence]]:
        def step(state: _Generating, history: Tensor, rows: Tensor) -> tuple[Tensor, _Generating]:
            scores, state = state.step(history[:, :, -1])
            return forbid(scores, history, self.settings), state

        context = self.context(batch)
        return self.whole(search(step, self.begin(context), context.summary, self.settings, self.codebook.max_tokens))

    def begin(self, context: Conditions) -> "_Generating":
        def zeros(*shape: int) -> Tensor:
            return torch.zeros(len(context.summary), 1, *shape, device=context.summary.device)

        memory = zeros(_WIDEST).long(), zeros(_FEATURES), zeros(2, self.settings.hidden), zeros(_HORIZON, _FEATURES)
        return _Generating(self, self.worker.begin(context), *memory)

    def logits(self, outputs: Tensor, recent_goals: Tensor) -> Tensor:
        """O w, from the worker's outputs (B, T, H) and the sum of the last goals (B, T, features)."""
        wish = normalize(self.goal_embedding(recent_goals.detach()), dim=2).to(outputs.dtype)
        actions = self.actions(outputs).unflatten(2, (_GOAL_SIZE, -1))
        logits: Tensor = self.worker.softmax.head((wish[:, :, None] @ actions).squeeze(2))
        return logits

    def _follow(self, context: Conditions, texts: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Along given texts: the worker's costs (B, T), the goals (B, T, F) and the features (B, T + 1, F)."""
        features = self.discriminator.leak(texts)
        goals = normalize(self.goal(self.manager(features[:, :-1])[0]).float(), dim=2)
        outputs, _ = self.worker.begin(context).advance(inputs_for(texts), side_by_side=False)
        recent = pad(goals.detach(), (0, 0, _HORIZON - 1, 0)).unfold(1, _HORIZON, 1).sum(3)
        return token_costs(self.logits(outputs, recent), texts), goals, features

    def _policy_loss(self, context: Conditions, fake: Tensor) -> Tensor:
        """The manager is paid by the discriminator, and the worker for moving the features as the goals said."""
        costs, goals, features = self._follow(context, fake)
        written = fake != PAD
        manager = -(self._values(context.summary, fake) * _foresight(goals, features) * written).sum()
        rewards = _obedience(goals.detach(), features)
        return manager + (costs * (rewards - rewards[written].mean())).sum()

    @torch.no_grad()
    def _values(self, summary: Tensor, fake: Tensor) -> Tensor:
        """Q (B, T): how real a text seems when it is finished anew from the end of each horizon, rescaled by rank."""
        cuts = torch.arange(_HORIZON, fake.size(1) + _HORIZON, _HORIZON, device=fake.device)
        values = self.discriminator(fake).sigmoid()[:, None].repeat(1, len(cuts))
        rows, columns = (cuts < (fake != PAD).sum(1, keepdim=True)).nonzero(as_tuple=True)
        if len(rows):
            rollouts = [self._sample(summary[rows], fake[rows], cuts[columns]) for _ in range(self.settings.rollouts)]
            values[rows, columns] = torch.stack([self.discriminator(texts).sigmoid() for texts in rollouts]).mean(0)
        ranks = values.argsort(0, descending=True).argsort(0) + 1
        return torch.sigmoid(_SHARPNESS * (0.5 - ranks / len(fake))).repeat_interleave(_HORIZON, 1)[:, : fake.size(1)]

    @torch.no_grad()
    def _sample(self, summary: Tensor, texts: Tensor, kept: Tensor) -> Tensor:
        """Draws how each of the texts (B, T) goes on after its first `kept` (B,) tokens."""
        width = self.codebook.max_tokens + 1
        drawn = pad(texts, (0, width - texts.size(1))) * (torch.arange(width, device=texts.device) < kept[:, None])
        rows, tokens = torch.arange(len(texts), device=texts.device), torch.full_like(kept, BOS)
        # Rows leave as they end, and bfloat16 kernels would be compiled anew for each count of them.
        with torch.autocast(texts.device.type, enabled=False):
            state = self.begin(Conditions(summary.float(), []))
            for at in range(width):
                scores, state = state.step(tokens[:, None])
                mass = scores[:, 0].exp().cumsum(1)
                tokens = torch.searchsorted(mass, (1 - torch.rand_like(mass[:, :1])) * mass[:, -1:])[:, 0]
                drawn[rows, at] = tokens = torch.where(at < kept[rows], drawn[rows, at], tokens)
                if not len(going := (tokens != EOS).nonzero().flatten()):
                    break
                if len(going) < len(rows):
                    state, rows, tokens = (
                        state.select(going, going.new_zeros(len(going), 1)),
                        rows[going],
                        tokens[going],
                    )
        return drawn


@dataclass(frozen=True)
class _Generating:
    """LeakGAN's state for B inputs with K hypotheses each."""

    model: LeakGAN
    worker: Decoding
    window: Tensor  # (B, K, widest): the last tokens
    maxima: Tensor  # (B, K, features)
    manager: Tensor  # (B, K, 2, H): h and c
    goals: Tensor  # (B, K, horizon, features)

    def step(self, tokens: Tensor) -> tuple[Tensor, Self]:
        model = self.model
        window = torch.cat([self.window[:, :, 1:], tokens[:, :, None]], 2)
        maxima = self.maxima.maximum(model.discriminator.responses(window))
        before = tuple(part[None].contiguous() for part in self.manager.flatten(0, 1).unbind(1))
        hidden, after = model.manager(model.discriminator.features(maxima).flatten(0, 1)[:, None], before)
        goal = normalize(model.goal(hidden), dim=2).view(*tokens.shape, 1, -1)
        goals = torch.cat([self.goals[:, :, 1:], goal], 2)
        outputs, worker = self.worker.advance(tokens, side_by_side=True)
        scores = model.logits(outputs, goals.sum(2)).log_softmax(2)
        scores[:, :, [PAD, BOS]] = -math.inf
        manager = torch.stack(after, 2).view(self.manager.shape)
        return scores, replace(self, worker=worker, window=window, maxima=maxima, manager=manager, goals=goals)

    def select(self, inputs: Tensor, parents: Tensor) -> Self:
        kept = (part[inputs[:, None], parents] for part in (self.window, self.maxima, self.manager, self.goals))
        return type(self)(self.model, self.worker.select(inputs, parents), *kept)


def _windows(texts: Tensor) -> Tensor:
    return pad(pad(texts, (1, 0), value=BOS), (_WIDEST - 1, 0), value=PAD).unfold(1, _WIDEST, 1)


def _foresight(goals: Tensor, features: Tensor) -> Tensor:
    """(B, T): cos(f_{t+c} − f_t, g_t)."""
    steps = torch.arange(goals.size(1), device=goals.device)
    return cosine_similarity(features[:, (steps + _HORIZON).clamp(max=len(steps))] - features[:, :-1], goals, dim=2)


def _obedience(goals: Tensor, features: Tensor) -> Tensor:
    """(B, T): the intrinsic reward of each token, the mean over i ≤ c of cos(f_t − f_{t−i}, g_{t−i})."""
    after = torch.arange(1, features.size(1), device=goals.device)
    earlier = [(after - back).clamp(min=0) for back in range(1, _HORIZON + 1)]
    cosines = [cosine_similarity(features[:, 1:] - features[:, at], goals[:, at], dim=2) for at in earlier]
    return torch.stack(cosines).mean(0)
