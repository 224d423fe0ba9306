"""Safetensors with one JSON document and a checksum: the container of model files and checkpoints."""

import hashlib
import json
from pathlib import Path
from typing import Any

import safetensors.torch
import torch
from safetensors import SafetensorError
from torch import Tensor

from dctn_ext.data.writing import write_atomically

_KEY = "dctn_ext"
_LONGEST_HEADER = 100_000_000  # bytes, as safetensors has it


def write_tensors(path: Path, metadata: dict[str, Any], tensors: dict[str, Tensor]) -> None:
    """Write to `path`, which keeps its old content until the new is complete."""
    tensors = {name: tensor.cpu().contiguous() for name, tensor in tensors.items()}
    document = json.dumps(metadata | {"sha256": _checksum(metadata, tensors)})
    write_atomically(path, safetensors.torch.save(tensors, {_KEY: document}))


def read_tensors(path: Path) -> tuple[dict[str, Any], dict[str, Tensor], bool]:
    """The metadata, the tensors, and whether they match their checksum. Any other kind of file is a ValueError."""
    # Not safe_open, which maps the file: it takes neither a pipe nor a path that is not UTF-8, and hides an OSError.
    with path.open("rb") as file:
        size = file.read(8)
        header = file.read(min(int.from_bytes(size, "little"), _LONGEST_HEADER))
        try:
            document = json.loads(header).get("__metadata__", {}).get(_KEY)
            if document is not None:
                metadata, tensors = {**json.loads(document)}, safetensors.torch.load(size + header + file.read())
        except (SafetensorError, ValueError, TypeError, AttributeError, KeyError, RecursionError) as error:
            raise ValueError(f"{path}: not a model file, or a damaged one ({error})") from error
    if document is None:
        raise ValueError(f"{path}: a safetensors file, but not a dctn_ext model")
    return metadata, tensors, metadata.pop("sha256", None) == _checksum(metadata, tensors)


def _checksum(metadata: dict[str, Any], tensors: dict[str, Tensor]) -> str:
    """Safetensors checks its layout only: a changed weight or rate would load, and give wrong answers."""
    digest = hashlib.sha256(json.dumps(metadata).encode())
    for name in sorted(tensors):
        digest.update(tensors[name].reshape(-1).view(torch.uint8).numpy().tobytes())
    return digest.hexdigest()
