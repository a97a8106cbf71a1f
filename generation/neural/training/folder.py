"""A model's folder: the best weights for use, and beside them all that is needed to go on training."""

from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from torch import Tensor, nn
from torch.optim import Optimizer

from evalkit.errors import InputError
from evalkit.generation.neural import MODEL_FILE, RESUME_FILE, is_model_folder
from evalkit.generation.neural.checkpoints import Checkpoint, grouped, read_checkpoint, write_checkpoint

Weights = dict[str, Tensor]

_ONLY_FOR_SEARCH = {"beam", "length_penalty", "min_tokens", "min_sentences", "repeats", "phrase_bonus", "slot_cost"}
_MAY_CHANGE = {"epochs", "patience", "precision", *_ONLY_FOR_SEARCH}


@dataclass(frozen=True)
class Card:
    """What a model is. A run can be resumed only with the card that it began with."""

    task: str
    system: str
    seed: int
    settings: dict[str, Any]
    data: str  # a fingerprint of the examples
    facts: dict[str, Any]  # what else the task needs to use the model, such as its vocabulary
    tensors: dict[str, Tensor] = field(default_factory=dict)

    def checkpoint(self, progress: "Progress", **groups: Weights) -> Checkpoint:
        facts = {name: value for name, value in vars(self).items() if name != "tensors"}
        return Checkpoint({**facts, "progress": asdict(progress)}, grouped(card=self.tensors, **groups))


@dataclass
class Progress:
    steps: int = 0
    seconds: float = 0.0
    cpu_seconds: float = 0.0
    loss_sum: float = 0.0  # of the epoch under way
    loss_count: float = 0.0
    train_losses: list[float] = field(default_factory=list)  # for each whole epoch, per target
    valid_losses: list[float] = field(default_factory=list)

    @property
    def best_epoch(self) -> int:
        return self.valid_losses.index(min(self.valid_losses)) + 1 if self.valid_losses else 0


def check_destination(folder: Path, *, resume: bool) -> None:
    if is_model_folder(folder):
        if not resume:
            raise InputError(f"{folder} holds a model already. Add --resume to go on, or give --out a new folder.")
        if not (folder / RESUME_FILE).is_file():
            raise InputError(f"{folder} has no {RESUME_FILE}, so its training cannot go on. Give --out a new folder.")
    elif folder.exists() and (not folder.is_dir() or set(folder.iterdir()) - set(_leftovers(folder))):
        raise InputError(f"{folder} exists and is not a model. Give --out a new folder.")


def save_model(folder: Path, card: Card, progress: Progress, weights: Weights) -> None:
    write_checkpoint(folder / MODEL_FILE, card.checkpoint(progress, weights=weights))


def read_model(folder: Path, task: str | None = None) -> tuple[Card, Progress, Weights]:
    if not (folder / MODEL_FILE).is_file():
        raise InputError(f"{folder} has no {MODEL_FILE} yet. Go on training it: evalkit train … --resume")
    checkpoint = read_checkpoint(folder / MODEL_FILE)
    facts = dict(checkpoint.facts)
    if task not in (None, facts["task"]):
        raise InputError(f"{folder} holds a model for the task {facts['task']}, and this is the task {task}.")
    progress = Progress(**facts.pop("progress"))
    return Card(**facts, tensors=checkpoint.group("card")), progress, checkpoint.group("weights")


def save_run(
    folder: Path, card: Card, progress: Progress, model: nn.Module, optimizer: Optimizer, best: Weights
) -> None:
    states = optimizer.state_dict()["state"].items()
    moments = {f"{number}/{name}": value for number, state in states for name, value in state.items()}
    write_checkpoint(
        folder / RESUME_FILE, card.checkpoint(progress, weights=model.state_dict(), adam=moments, best=best)
    )
    for leftover in _leftovers(folder):
        leftover.unlink(missing_ok=True)


def restore_run(folder: Path, card: Card, model: nn.Module, optimizer: Optimizer) -> tuple[Progress, Weights]:
    """Progress and the best weights so far. With nothing saved, the run starts from the beginning."""
    if not (folder / RESUME_FILE).is_file():
        return Progress(), {}
    checkpoint = read_checkpoint(folder / RESUME_FILE)
    _check_same_run(folder, checkpoint.facts, card)
    model.load_state_dict(checkpoint.group("weights"))
    states: dict[int, Weights] = {}
    for key, value in checkpoint.group("adam").items():
        number, name = key.split("/")
        states.setdefault(int(number), {})[name] = value
    optimizer.load_state_dict({**optimizer.state_dict(), "state": states})
    return Progress(**checkpoint.facts["progress"]), checkpoint.group("best")


def check_same_settings(folder: Path, system: str, seed: int, settings: dict[str, Any]) -> None:
    """Stricter than resuming, which lets the epochs change."""
    if (folder / RESUME_FILE).is_file():
        saved = read_checkpoint(folder / RESUME_FILE).facts
        _refuse_changes(folder, saved, {"system": system, "seed": seed, **settings}, _ONLY_FOR_SEARCH)


def _check_same_run(folder: Path, saved: dict[str, Any], card: Card) -> None:
    _refuse_changes(folder, saved, {"system": card.system, "seed": card.seed, **card.settings}, _MAY_CHANGE)
    if saved["data"] != card.data:
        raise InputError(f"{folder} was begun on another corpus. Resume with that one, or give --out a new folder.")


def _refuse_changes(folder: Path, saved: dict[str, Any], now: dict[str, Any], allowed: set[str]) -> None:
    before = {"system": saved["system"], "seed": saved["seed"], **saved["settings"]}
    for name, value in now.items():
        if name not in allowed and before.get(name, value) != value:
            raise InputError(
                f"{folder} was begun with {name} {before[name]}, not {value}. "
                "Go on with the same settings, or give --out a new folder."
            )


def _leftovers(folder: Path) -> list[Path]:
    """Temporary files of a run that was killed while it wrote."""
    return [path for name in (MODEL_FILE, RESUME_FILE) for path in folder.glob(f".*-{name}")]
