"""The model file: safetensors weights with one JSON document of metadata. See docs/model-file.md."""

from os import PathLike
from pathlib import Path

import torch

from dctn_ext.data.writing import check_writable
from dctn_ext.models import PIPELINES
from dctn_ext.ops import FaultTree
from dctn_ext.training.predictor import Predictor
from dctn_ext.training.runtime import pick_device, seeded
from dctn_ext.training.tensor_file import read_tensors, write_tensors

FORMAT_VERSION = 1


def save_predictor(predictor: Predictor, path: str | PathLike[str]) -> None:
    """Write `predictor` to `path`, which keeps its old content until the new is complete."""
    pipeline = predictor.pipeline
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
    write_tensors(Path(path), metadata, pipeline.network.state_dict())


def load_predictor(path: str | PathLike[str], device: str | torch.device | None = None) -> Predictor:
    """Read a model file onto `device`, by default the GPU if there is one. An unfit file is a ValueError."""
    target = pick_device(device)
    metadata, tensors, intact = read_tensors(Path(path))
    version = metadata.get("format_version")
    if isinstance(version, int) and version > FORMAT_VERSION:
        raise ValueError(
            f"{path}: the model file has format version {version}, newer than the {FORMAT_VERSION} that this dctn_ext "
            "reads; upgrade dctn_ext"
        )
    if not intact:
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
            read_tensors(path)
        except ValueError as error:
            raise ValueError(f"{path}: exists and is not a model file, so it is not overwritten") from error
