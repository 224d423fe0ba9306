"""dctn info"""

import platform
from argparse import Namespace
from importlib.metadata import version

import torch

from dctn_ext.ops import backend_report
from dctn_ext.ops.jit.loader import fill_cache
from dctn_ext.training.runtime import pick_device


def run(arguments: Namespace) -> int:
    device = pick_device()
    where = torch.cuda.get_device_name(device) if device.type == "cuda" else f"{torch.get_num_threads()} threads"
    print(f"dctn_ext {version('dctn_ext')}, torch {torch.__version__}, Python {platform.python_version()}")
    print(f"models run on: {device} ({where})", flush=True)  # before a build that may be slow, or fail
    if arguments.build:
        for line in fill_cache():
            print(line, flush=True)
    for backend, description in backend_report().items():
        print(f"{backend} operators: {description}")
    return 0
