"""The paper's text leaves choices open. This changes one at a time, to see which matter."""

import math
from collections.abc import Sequence
from statistics import fmean, variance

import numpy as np

from dctn_ext.data import Dataset
from dctn_ext.experiments.papers.dctn import published
from dctn_ext.experiments.papers.dctn.case_one import possible_ratios
from dctn_ext.experiments.papers.dctn.case_two import Task, tasks_of, type_probabilities
from dctn_ext.experiments.papers.dctn.measuring import (
    APPROACHES,
    DCTN,
    FLAT,
    Question,
    accuracy,
    mean,
    measure,
    type_accuracy,
)
from dctn_ext.experiments.papers.dctn.readings import Reading
from dctn_ext.experiments.papers.dctn.trials import last_condition
from dctn_ext.experiments.papers.study import Absent, Result, Run
from dctn_ext.training import DCTNClassifier

_USUAL = "as in the other tables"
_READINGS = {
    _USUAL: APPROACHES[DCTN],
    "mean pooling, not sum": Reading(pool="mean"),
    "two-sided cross-entropy (Eq. 1)": Reading(two_sided=True),
    "loss on probabilities, not logarithms": Reading(on_probabilities=True),
    "windows not scaled": Reading(scaling="none"),
    "each scalogram scaled from 0 to 1": Reading(scaling="image"),
    "resize without antialiasing": Reading(antialias=False),
    "DCTNClassifier's power and band": Reading(power=DCTNClassifier().power, band=DCTNClassifier().band),
    "no tree (the flat CNN)": APPROACHES[FLAT],
}
_ERRORS, _POINTS = 2, 1.0  # a change matters beyond so many standard errors, and so many percentage points


def compare_readings(run: Run) -> None:
    """Each reading at the lowest training ratio, and across severities."""
    condition, dataset = last_condition(run.dataset)
    (ratio,) = possible_ratios(run, published.RATIOS[:1], [dataset])
    try:
        tasks = tasks_of(dataset)
    except Absent as reason:
        tasks = []
        run.page.note(f"Nothing is measured across severities: {reason}.")
    splits: list[float | str] = [ratio, *(task.fold for task in tasks)]
    found = measure(run, {(name, s): Question(dataset, s, each) for name, each in _READINGS.items() for s in splits})
    run.page.paragraph(
        f"Each row changes one thing. It does not matter if the mean moves by less than {_POINTS:g} point. It does if "
        f"the move is also over {_ERRORS} standard errors, going by the spread of the seeds; else it is unclear."
    )
    caption = f"Accuracy in percent at a training ratio of {ratio}, split by time; {condition}"
    scores = {name: [accuracy(each) for each in found[name, ratio]] for name in _READINGS}
    _tabulate(run, "readings_by_time", caption, scores, published.C17[0])
    if tasks:
        answers = {name: [found[name, task.fold] for task in tasks] for name in _READINGS}
        by_type = [[_by_type(each, dataset) for each in results] for results in answers[_USUAL]]
        answers["the most probable type, not leaf"] = by_type
        caption = f"Percent with the right type across severities, the mean of the tasks; {condition}"
        scores = {name: _over_tasks(dataset, tasks, results) for name, results in answers.items()}
        _tabulate(run, "readings_by_severity", caption, scores, mean(published.CROSS_SEVERITY[DCTN]))


def matters(scores: Sequence[float], usual: Sequence[float]) -> str:
    """Whether two readings' percentages, one for each seed, differ: ``"yes"``, ``"no"`` or ``"unclear"``."""
    if (change := abs(fmean(scores) - fmean(usual))) < _POINTS:
        return "no"
    if len(scores) < 2:
        return "unclear"
    error = math.sqrt(variance(scores) / len(scores) + variance(usual) / len(usual))
    return "yes" if change > _ERRORS * error else "unclear"


def _by_type(result: Result, dataset: Dataset) -> Result:
    """With any leaf of the most probable type as each answer."""
    leaves = np.array([leaves[0] for leaves in dataset.tree.values()])
    return result | {"answer": leaves[type_probabilities(result, dataset).argmax(1)]}


def _over_tasks(dataset: Dataset, tasks: list[Task], answers: list[list[Result]]) -> list[float]:
    """The mean of the tasks, for each seed."""
    return [
        fmean(type_accuracy(result, dataset, task.unseen) for task, result in zip(tasks, results, strict=True))
        for results in zip(*answers, strict=True)
    ]


def _tabulate(run: Run, table: str, caption: str, scores: dict[str, list[float]], paper: float) -> None:
    rows: list[list[object]] = []
    for name, own in scores.items():
        verdict = None if name == _USUAL else matters(own, scores[_USUAL])
        change = None if name == _USUAL else round(mean(own) - mean(scores[_USUAL]), 2)
        rows.append([name, mean(own), round(min(own), 2), round(max(own), 2), change, verdict])
    rows.append(["paper (DIRG)", paper, None, None, None, None])
    run.table(table, ["reading", "mean", "lowest seed", "highest seed", "change", "matters"], rows, caption)
