"""The command line's grammar."""

import argparse
import math
import re
from pathlib import Path
from typing import NamedTuple, NoReturn

from dctn_ext.cli.printing import BAD_INPUT, plain


class WindowLength(NamedTuple):
    """A window as typed, in samples or in seconds."""

    value: float
    in_seconds: bool

    def samples(self, fs: float) -> int:
        return round(self.value * fs if self.in_seconds else self.value)


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(BAD_INPUT, f"{self.prog}: {plain(message)}; see {self.prog} --help\n")


def build_parser() -> argparse.ArgumentParser:
    parser = _Parser(prog="dctn", description="Diagnose rolling-bearing faults from vibration.")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def add(name: str, summary: str) -> argparse.ArgumentParser:
        return commands.add_parser(name, help=summary, description=f"{summary[0].upper()}{summary[1:]}.")

    demo = add("demo", "train both models on simulated bearings, diagnose new ones and save a picture")
    demo.add_argument("--out", type=Path, default="dctn-demo", metavar="DIR", help="folder (default: %(default)s)")

    train = add("train", "train a model on labelled recordings, and measure it on the last quarter of each")
    train.add_argument("--out", type=Path, required=True, metavar="MODEL", help="the .safetensors file to write")

    evaluate = add("evaluate", "measure a model on every fold of a split, without saving it")
    evaluate.add_argument(
        "--split",
        type=str.lower,
        choices=("time", "bearing", "severity", "condition", "random"),
        required=True,
        help="what is held out; random is the papers' split of windows, which leaks",
    )
    evaluate.add_argument("--repeats", type=_count, default=1, metavar="N", help="seeds to run (default: 1)")

    download = add("download", "fetch a public set from its official host")
    download.add_argument("name", type=str.lower, choices=("cwru", "dirg"))
    download.add_argument("--out", type=Path, metavar="DIR", help="folder (default: the set's name)")
    download.add_argument("--mirror", metavar="URL", help="another address that holds the same files")

    for command in (train, evaluate):
        command.add_argument(
            "data", type=Path, metavar="DATA", help="a manifest, or a folder that holds one or a public set"
        )
        command.add_argument("--model", type=str.lower, choices=("dctn", "elcnn"), default="dctn", help="default: dctn")
        command.add_argument(
            "--window",
            type=_window,
            metavar="LENGTH",
            help="in samples (2048) or as a time (0.2s, 200ms); default: 0.1s for dctn and 4096 for elcnn",
        )
        command.add_argument("--seed", type=_seed, default=0, metavar="N", help="a seed repeats a model (default: 0)")
        command.add_argument(
            "--select",
            type=_selection,
            action="append",
            default=[],
            metavar="KEY=VALUES",
            help="use only these recordings, as in load=0,1 or rpm=1797; may be given for several keys",
        )

    diagnose = add("diagnose", "print the fault type and severity of each recording")
    diagnose.add_argument("model", type=Path, metavar="MODEL", help="a file from dctn train")
    diagnose.add_argument("files", nargs="+", metavar="FILE", help="a recording in any format that is read")

    for command in (train, evaluate, diagnose):
        command.add_argument("--fs", type=_rate, metavar="HZ", help="the sampling rate, where it is not stated")
        command.add_argument(
            "--channel",
            metavar="NAME_OR_INDEX",
            help="where a file holds several signals: a name, a part of one, or an index from 0",
        )
        command.add_argument("--json", action="store_true", help="print JSON, and nothing else on standard output")

    add("info", "show the versions in use, and whether the operators run on the compiled kernels")
    return parser


def _rate(text: str) -> float:
    # 12.000 is twelve thousand in much of the world.
    if not re.fullmatch(r"(?!\d{1,3}\.\d{3}$)\d+(\.\d*)?(e\+?\d+)?", text) or not 0 < float(text) < math.inf:
        raise argparse.ArgumentTypeError(f"must be a positive number of Hz without grouping, like 12000, not {text!r}")
    return float(text)


def _count(text: str) -> int:
    if not text.isdecimal() or not 1 <= int(text) <= 1000:
        raise argparse.ArgumentTypeError(f"must be a whole number from 1 to 1000, not {text!r}")
    return int(text)


def _selection(text: str) -> tuple[str, str]:
    key, _, values = text.partition("=")
    if not key.strip() or not values.strip():
        raise argparse.ArgumentTypeError(f"must be a key and its values, like load=0,1, not {text!r}")
    return key, values


def _seed(text: str) -> int:
    if not text.isdecimal() or int(text) >= 2**32:
        raise argparse.ArgumentTypeError(f"must be a whole number from 0 to {2**32 - 1}, not {text!r}")
    return int(text)


def _window(text: str) -> WindowLength:
    if match := re.fullmatch(r"(\d{0,9}\.?\d{1,9}) ?(m?s)", text):
        return WindowLength(float(match[1]) / (1000 if match[2] == "ms" else 1), in_seconds=True)
    if re.fullmatch(r"\d{1,12}", text):
        return WindowLength(int(text), in_seconds=False)
    raise argparse.ArgumentTypeError(f"must be whole samples like 2048, or a time like 0.2s or 200ms, not {text!r}")
