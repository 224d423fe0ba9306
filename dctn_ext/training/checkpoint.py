"""The state of an unfinished fit on disk. See docs/model-file.md."""

import time
from dataclasses import dataclass
from pathlib import Path

import torch
from torch import Tensor

from dctn_ext.training.tensor_file import read_tensors, write_tensors

SECONDS_BETWEEN_SAVES = 2.0


@dataclass(frozen=True)
class Progress:
    """The (M, steps) `losses` so far, through all stages, and the trainer's `state` after the last of those steps."""

    losses: Tensor
    state: dict[str, Tensor]


class Checkpoint:
    """A file whose name says which fit it belongs to, so that no fit resumes from another's, or overwrites it."""

    def __init__(self, folder: Path, fingerprint: str) -> None:
        self.path = folder / f"dctn-{fingerprint[:16]}.checkpoint"
        self._unsaved: Progress | None = None
        self._saved_at = time.monotonic()

    def load(self) -> Progress | None:
        """What was last saved, if anything."""
        damaged = ValueError(f"{self.path}: the checkpoint is damaged; delete it to train from the start")
        try:
            _, tensors, intact = read_tensors(self.path)
        except FileNotFoundError:
            return None
        except ValueError as error:
            raise damaged from error
        if not intact:
            raise damaged
        return Progress(tensors.pop("losses"), tensors)

    def record(self, progress: Progress) -> None:
        """Keep a copy, since Ctrl-C may come in the middle of a step, and save it if the last save is old."""
        state = {name: value.clone(memory_format=torch.contiguous_format) for name, value in progress.state.items()}
        self._unsaved = Progress(progress.losses, state)
        if time.monotonic() - self._saved_at >= SECONDS_BETWEEN_SAVES:
            self.save()

    def save(self) -> None:
        """Write what was last recorded."""
        if self._unsaved is not None:
            write_tensors(self.path, {}, {"losses": self._unsaved.losses, **self._unsaved.state})
        self._unsaved, self._saved_at = None, time.monotonic()

    def discard(self) -> None:
        self._unsaved = None
        self.path.unlink(missing_ok=True)
