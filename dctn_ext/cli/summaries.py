"""What the commands say of the data that they read."""

from dctn_ext.data import Dataset, Recording

MODEL_NAMES = {"orders": "the order model", "dctn": "DCTN", "elcnn": "ELCNN"}


def about_choice(obstacle: str | None) -> list[str]:
    return [f"The order model does better on new bearings, but cannot be used: {obstacle}."] if obstacle else []


def about_dataset(dataset: Dataset) -> list[str]:
    lines = [f"Read {len(dataset.examples)} recordings from {dataset.description}."]
    if faster := sum(example.recording.fs > dataset.fs for example in dataset.examples):
        lines.append(f"Resampled {faster} of them to {dataset.fs:g} Hz, the lowest rate in the data.")
    for reason in dict.fromkeys(dataset.left_out.values()):
        names = [name for name, why in dataset.left_out.items() if why == reason]
        lines.append(f"Left out ({reason}): {', '.join(names)}")
    return lines + [about_clipping(example.recording) for example in dataset.examples if example.recording.clipped]


def about_clipping(recording: Recording) -> str:
    return f"{recording.source}: {100 * recording.clipped:.2g}% of the samples are clipped; record with a wider range"
