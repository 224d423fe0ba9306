"""The labelled recordings that a command's options name."""

from argparse import Namespace

from dctn_ext.data import Dataset, load_dataset


def dataset_of(arguments: Namespace) -> Dataset:
    facts = {name: getattr(arguments, name) for name in ("channel", "fs", "rpm", "geometry")}
    return load_dataset(arguments.data, select=dict(arguments.select), **facts)
