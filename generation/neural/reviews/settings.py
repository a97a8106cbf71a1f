"""Systems, presets and ablations, which are all values of one set of settings."""

from collections.abc import Mapping
from typing import Literal

from pydantic import Field

from evalkit.errors import InputError
from evalkit.generation.neural.training.schedule import Schedule


class Settings(Schedule):
    epochs: int = Field(14, ge=1)
    batch_size: int = Field(32, ge=1)
    learning_rate: float = Field(0.008, gt=0, le=10)
    patience: int = Field(1_000, ge=1)  # a stage that has levelled off must not end the run

    layers: int = Field(1, ge=1, le=8)
    hidden: int = Field(128, ge=2, le=4096, multiple_of=2)
    embedding: int = Field(128, ge=1, le=4096)
    attribute: int = Field(32, ge=1, le=4096)  # the size of a user's, an item's and a rating's embedding
    cell: Literal["lstm", "gru"] = "lstm"
    dropout: float = Field(0.25, ge=0, lt=1)
    forget: float = Field(0.5, ge=0, le=1)  # how often training treats a user, or an item, as unseen

    aspects: bool = True
    sketches: bool = True
    boost: float = Field(1.0, ge=0, le=1_000)  # λ
    staged: float = Field(0.25, ge=0, le=1)  # the share of updates before joint, or adversarial, training
    history_tokens: int = Field(128, ge=1, le=10_000)
    adversarial_every: int = Field(8, ge=1)
    rollouts: int = Field(1, ge=1, le=64)

    beam: int = Field(4, ge=1, le=100)
    length_penalty: float = Field(1.0, ge=0, le=5)
    min_tokens: int = Field(1, ge=1, le=10_000)
    min_sentences: int = Field(4, ge=1)  # of a plan of aspects, whose likeliest length is 1
    repeats: bool = False  # whether a review may repeat an aspect, or three tokens in a row
    phrase_bonus: float = Field(2.0, ge=0, le=100)  # in nats, for each word of a sketch's phrase after the first
    slot_cost: float = Field(1.0, ge=0, le=100)  # in nats, for the word that a slot has yet to choose


_PUBLISHED_WITH_GRU = ("coarse-to-fine", "expansionnet")
_ONLY_FOR = {
    **dict.fromkeys(["aspects", "sketches", "boost"], ("coarse-to-fine",)),
    **dict.fromkeys(["min_sentences", "phrase_bonus", "slot_cost"], ("coarse-to-fine",)),
    **dict.fromkeys(["adversarial_every", "rollouts"], ("leakgan",)),
    "staged": ("coarse-to-fine", "leakgan"),
    "history_tokens": ("transnets",),
}
_PRESETS: dict[str, dict[str, object]] = {
    "small": {},
    "paper": {  # the defaults of the authors' code
        **{"layers": 2, "hidden": 512, "embedding": 512, "attribute": 512, "batch_size": 64, "learning_rate": 0.0002},
        **{"dropout": 0.2, "epochs": 32, "forget": 0.05, "history_tokens": 1_000, "rollouts": 4, "min_sentences": 2},
    },
}


def choose_settings(system: str, preset: str = "small", changes: Mapping[str, object] | None = None) -> Settings:
    if preset not in _PRESETS:
        raise InputError(f"There is no preset {preset!r}. Choose {' or '.join(_PRESETS)}.")
    for name in changes or {}:
        if system not in _ONLY_FOR.get(name, [system]):
            raise InputError(f"The setting {name} is for {' and '.join(_ONLY_FOR[name])}, not {system}. Leave it out.")
    cell = (
        "gru" if preset == "paper" and system in _PUBLISHED_WITH_GRU else "lstm"
    )  # only LSTMs have a fused CPU kernel
    return Settings.checked({"cell": cell, **_PRESETS[preset], **(changes or {})})
