"""WAV and FLAC files. Whole-number samples are scaled to a full range of 1."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import soundfile

from dctn_ext.data.blocks import BLOCK
from dctn_ext.data.channels import HEAD, Channel
from dctn_ext.data.errors import MOST_SAMPLES, Refusal, check_limit
from dctn_ext.data.rates import Rate

_OPEN_ENDED = 0x7FFFF000  # from here up, a recorder that writes to a pipe means that it does not know the size


class _Frames:
    def __init__(self, file: soundfile.SoundFile) -> None:
        self._file = file
        self._dtype = "float64" if file.subtype in ("DOUBLE", "PCM_32") else "float32"

    def read(self, frames: int) -> np.ndarray:
        return self._file.read(frames, self._dtype, always_2d=True)

    def blocks(self, columns: Sequence[int]) -> Iterator[list[np.ndarray]]:
        frames = self._file.seek(0)
        while len(block := self.read(BLOCK // self._file.channels)):
            frames += len(block)
            yield [np.ascontiguousarray(block[:, column]) for column in columns]
        if frames < self._file.frames:
            raise Refusal(f"the file is truncated: it ends after {frames} of {self._file.frames} samples")

    def locate(self, column: int, row: int) -> str:
        return f"sample {row}"


@contextmanager
def open_file(path: Path) -> Iterator[list[Channel]]:
    with soundfile.SoundFile(path) as file:
        check_limit(file.frames, MOST_SAMPLES, "samples")
        # libsndfile reads what is left of a cut file, and mentions the loss in its log alone.
        for declared, found in re.findall(r"(?:data|Riff size|riff) *: (\d+) \(should be (\d+)\)", file.extra_info):
            if (
                int(found) < int(declared)
                and not _OPEN_ENDED <= int(declared) <= 0x7FFFFFFF
                and int(declared) != 2**32 - 1
            ):
                raise Refusal(f"the file is truncated: it ends after {found} of {declared} bytes")
        frames, rates = _Frames(file), (Rate("the file's header", (float(file.samplerate),)),)
        if not len(head := frames.read(HEAD)):
            raise Refusal("it holds no samples")
        yield [Channel(None, values, frames, column, rates) for column, values in enumerate(head.T)]
