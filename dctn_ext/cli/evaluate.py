"""dctn evaluate"""

import json
from argparse import Namespace

from dctn_ext.cli.datasets import dataset_of
from dctn_ext.cli.printing import plain, print_note
from dctn_ext.cli.summaries import about_dataset
from dctn_ext.experiments.evaluation import Evaluation, evaluate

_FIGURES = {"type_accuracy": "fault type", "accuracy": "type and severity", "false_alarms": "false alarms"}


def run(arguments: Namespace) -> int:
    dataset = dataset_of(arguments)
    window = arguments.window and arguments.window.samples(dataset.fs)
    seeds = [(arguments.seed + i) % 2**32 for i in range(arguments.repeats)]
    result = evaluate(dataset, arguments.split, arguments.model, window=window, seeds=seeds)
    for line in [*about_dataset(dataset), *_report(result, arguments.model)]:
        if arguments.json:
            print_note(line)
        else:
            print(plain(line))
    if arguments.json:
        document = {
            "model": arguments.model,
            **_figures(result),
            "split": result.split,
            "split_meaning": result.meaning,
            "split_by_time": result.by_time,
            "confusion": result.confusion,
            "folds": {name: _figures(part) for name, part in result.by("fold").items()},
            "seeds": {name: _figures(part) for name, part in result.by("seed").items()},
            "spread": {f"{over}s": {name: result.spread(name, over) for name in _FIGURES} for over in ("fold", "seed")},
            "left_out": dataset.left_out,
        }
        print(json.dumps(document))
    return 0


def _figures(result: Evaluation) -> dict[str, float | None]:
    return {name: getattr(result, name) for name in _FIGURES} | {"held_out_windows": result.counts.total()}


def _in_words(result: Evaluation) -> str:
    shares = {words: getattr(result, name) for name, words in _FIGURES.items()}
    return ", ".join(f"{words} {share:.1%}" for words, share in shares.items() if share is not None)


def _report(result: Evaluation, model: str) -> list[str]:
    lines = [f"{model.upper()} under the {result.split} split: {_in_words(result)}.", result.meaning]
    for over in ("fold", "seed"):
        if spread := result.spread("type_accuracy", over):
            lines += ["", f"By {over} (standard deviation of the fault type's accuracy {spread['std']:.1%}):"]
            lines += [f"  {name}: {_in_words(part)}" for name, part in result.by(over).items()]
    confusion = result.confusion
    left, cell = max(map(len, confusion)), len(str(result.counts.total())) + 2
    lines += ["", "Windows of each true class (rows) by answer (columns):"]
    lines.append(" " * (left + 4) + "".join(f"{i:{cell}}" for i in range(1, len(confusion) + 1)))
    for i, (truth, answers) in enumerate(confusion.items(), 1):
        lines.append(f"{i:3} {truth:{left}}" + "".join(f"{count:{cell}}" for count in answers.values()))
    return lines
