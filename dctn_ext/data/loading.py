"""From a manifest or a folder to a `Dataset`."""

from os import PathLike
from pathlib import Path

from dctn_ext.data import cwru
from dctn_ext.data.dataset import Dataset, Entry, Example
from dctn_ext.data.manifest import read_manifest
from dctn_ext.data.reading import read_recording


def load_dataset(path: str | PathLike[str], *, channel: str | None = None, fs: float | None = None) -> Dataset:
    """Read the recordings of a manifest, of a folder that holds ``manifest.csv``, or of a folder of CWRU files.

    `channel` and `fs` serve the manifest rows that give none. For CWRU, `channel` replaces the drive end.
    """
    path = Path(path)
    left_out: dict[str, str] = {}
    manifest = (
        next((each for each in path.iterdir() if each.name.lower() == "manifest.csv"), None) if path.is_dir() else path
    )
    if manifest is not None:
        entries, description = read_manifest(manifest), f"the manifest {manifest}"
        wanted = [entry.channel or channel for entry in entries]
    else:
        (entries, left_out), description = cwru.list_folder(path), f"CWRU, {cwru.DEFAULT_SELECTION}"
        wanted = [channel or entry.channel for entry in entries]
        if not entries:
            raise ValueError(
                f"{path}: found neither a manifest.csv (a row for each recording, with the columns file, type, "
                f"severity and fs) nor, from CWRU, {cwru.DEFAULT_SELECTION}"
            )
    examples = [_read(entry, name, fs) for entry, name in zip(entries, wanted, strict=True)]
    shared = _shared_name([example.recording.channel for example in examples]) or _shared_name(wanted)
    return Dataset(examples, description, shared, left_out)


def _read(entry: Entry, channel: str | None, fs: float | None) -> Example:
    recording = read_recording(entry.file, channel, entry.fs or fs)
    return Example(recording, entry.type, entry.severity, entry.rpm, entry.bearing, entry.condition)


def _shared_name(names: list[str | None]) -> str | None:
    """An index is no name: in a file of another layout it would silently pick another signal."""
    return names[0] if len(set(names)) == 1 and names[0] and not names[0].isdecimal() else None
