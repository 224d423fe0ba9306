"""The model file: safetensors weights with one JSON document of metadata. See docs/model-file.md."""

import hashlib
import json
from os import PathLike
from pathlib import Path
from typing import Any

import safetensors.torch
import torch
from safetensors import SafetensorError, safe_open
from torch import Tensor

from dctn_ext.data.writing import check_writable, write_atomically
from dctn_ext.models import PIPELINES
from dctn_ext.ops import FaultTree
from dctn_ext.training.predictor import Predictor
from dctn_ext.training.runtime import pick_device, seeded

FORMAT_VERSION = 1
_KEY = "dctn_ext"


def save_predictor(predictor: Predictor, path: str | PathLike[str]) -> None:
    """Write `predictor` to `path`, which keeps its old content until the new is complete."""
    pipeline = predictor.pipeline
    tensors = {name: tensor.cpu().contiguous() for name, tensor in pipeline.network.state_dict().items()}
    metadata = {
        "format_version": FORMAT_VERSION,
        "model": pipeline.kind,
        "tree": pipeline.tree.to_dict(),
        "labels": predictor.labels,
        "fs": predictor.fs,
        "window": predictor.window,
        "channel": predictor.channel,
        "settings": pipeline.settings,
        "recipe": predictor.recipe,
    }
    metadata["sha256"] = _checksum(metadata, tensors)
    write_atomically(Path(path), safetensors.torch.save(tensors, {_KEY: json.dumps(metadata)}))


def load_predictor(path: str | PathLike[str], device: str | torch.device | None = None) -> Predictor:
    """Read a model file onto `device`, by default the GPU if there is one. An unfit file is a ValueError."""
    target = pick_device(device)
    metadata, tensors = _read(Path(path))
    version = metadata.get("format_version")
    if isinstance(version, int) and version > FORMAT_VERSION:
        raise ValueError(
            f"{path}: the model file has format version {version}, newer than the {FORMAT_VERSION} that this dctn_ext "
            "reads; upgrade dctn_ext"
        )
    if metadata.pop("sha256", None) != _checksum(metadata, tensors):
        raise ValueError(
            f"{path}: the model file is damaged, since its checksum does not match; copy or train it again"
        )
    try:
        with seeded(0):
            pipeline = PIPELINES[metadata["model"]](FaultTree(metadata["tree"]), **metadata["settings"])
        pipeline.float().network.load_state_dict(tensors)
        facts = {name: metadata[name] for name in ("labels", "window", "fs", "channel", "recipe")}
    except (KeyError, TypeError, ValueError, RuntimeError) as error:
        raise ValueError(f"{path}: the model file describes no model that this dctn_ext knows ({error!r})") from error
    return Predictor(pipeline.to(target).eval(), **facts)


def check_destination(path: Path) -> None:
    """Refuse a path that cannot be written, or that holds anything but a model, such as a recording or a manifest."""
    check_writable(path)
    if path.exists() and path.stat().st_size:
        try:
            _read(path)
        except ValueError as error:
            raise ValueError(f"{path}: exists and is not a model file, so it is not overwritten") from error


def _read(path: Path) -> tuple[dict[str, Any], dict[str, Tensor]]:
    path.open("rb").close()  # for an OSError with the path and the true cause, which safe_open does not give
    try:
        with safe_open(path, framework="pt") as file:
            document = (file.metadata() or {}).get(_KEY)
            if document is None:
                raise ValueError(f"{path}: a safetensors file, but not a dctn_ext model")
            names = file.keys()
            return dict(json.loads(document)), {name: file.get_tensor(name) for name in names}
    except (SafetensorError, json.JSONDecodeError, TypeError) as error:
        raise ValueError(f"{path}: not a model file, or a damaged one ({error})") from error


def _checksum(metadata: dict[str, Any], tensors: dict[str, Tensor]) -> str:
    """Safetensors checks its layout only: a changed weight or rate would load, and give wrong answers."""
    digest = hashlib.sha256(json.dumps(metadata).encode())
    for name in sorted(tensors):
        digest.update(tensors[name].reshape(-1).view(torch.uint8).numpy().tobytes())
    return digest.hexdigest()
