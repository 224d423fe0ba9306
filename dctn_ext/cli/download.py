"""dctn download"""

from argparse import Namespace
from pathlib import Path

from dctn_ext.cli.printing import plain
from dctn_ext.data.sets.download import download


def run(arguments: Namespace) -> int:
    folder = arguments.out or Path(arguments.name)
    print(plain(f"{len(download(arguments.name, folder, arguments.mirror))} recordings are in {folder}"))
    return 0
