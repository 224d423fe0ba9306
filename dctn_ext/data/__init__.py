"""Recordings: reading, labelling, cutting into windows and simulating them."""

from dctn_ext.data.dataset import Dataset, Example
from dctn_ext.data.geometry import SKF_6205, Geometry
from dctn_ext.data.loading import load_dataset
from dctn_ext.data.reading import read_recording
from dctn_ext.data.recording import Recording
from dctn_ext.data.simulator import simulate_bearing
from dctn_ext.data.splits import Split, split_by_time

__all__ = [
    "SKF_6205",
    "Dataset",
    "Example",
    "Geometry",
    "Recording",
    "Split",
    "load_dataset",
    "read_recording",
    "simulate_bearing",
    "split_by_time",
]
