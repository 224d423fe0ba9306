"""What the commands say of the data that they read."""

from dctn_ext.data import Dataset
from dctn_ext.data.quality import clipping_advice


def about_choice(obstacle: str | None, shortfall: str | None) -> list[str]:
    if obstacle:
        return [f"The order model does better on new bearings, but cannot be used: {obstacle}."]
    return [shortfall] if shortfall else []


def about_dataset(dataset: Dataset) -> list[str]:
    lines = [f"Read {len(dataset.examples)} recordings from {dataset.description}."]
    if faster := sum(example.recording.fs > dataset.fs for example in dataset.examples):
        lines.append(f"Resampled {faster} of them to {dataset.fs:g} Hz, the lowest rate in the data.")
    for reason in dict.fromkeys(dataset.left_out.values()):
        names = [name for name, why in dataset.left_out.items() if why == reason]
        lines.append(f"Left out ({reason}): {', '.join(names)}")
    clipped = [example.recording for example in dataset.examples if example.recording.clipped]
    return lines + [f"{recording.source}: {clipping_advice(recording.clipped)}" for recording in clipped]
