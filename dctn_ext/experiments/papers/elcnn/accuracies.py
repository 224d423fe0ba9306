"""The two classification tasks, by ELCNN and by the traditional CNN."""

from itertools import product

from dctn_ext.data import Dataset
from dctn_ext.experiments.papers.elcnn.fits import TRADITIONAL
from dctn_ext.experiments.papers.elcnn.published import CWRU_ACCURACY
from dctn_ext.experiments.papers.elcnn.tasks import by_speed, classes_of
from dctn_ext.experiments.papers.elcnn.trained import (
    SCALINGS,
    elcnn_jobs,
    grouped_results,
    mean_accuracy,
    peer_jobs,
    possible_splits,
)
from dctn_ext.experiments.papers.study import Absent, Result, Run

_CASE = ["network", "scaling", "split"]
_SCORES = ["parameters", "seeds", "validation (%)", "test (%)", "lowest test (%)", "seeds at 100%", "chosen seed (%)"]
_PAPERS_CASE = ["ELCNN", "minmax", "random"]


def own_classes(run: Run) -> None:
    """On CWRU, the paper's ten-class task."""
    rows = [[*row, CWRU_ACCURACY if row[:3] == _PAPERS_CASE else None] for row in _rows(run, run.dataset)]
    caption = f"Mean accuracy on the {len(classes_of(run.dataset))} classes"
    run.table("accuracy", [*_CASE, *_SCORES, "paper, on CWRU (%)"], rows, caption)
    run.page.paragraph(
        "The traditional CNN has three convolutions of ELCNN's size, each with bias, ReLU and a max pool of 4, and a "
        "dense layer. The paper gives no accuracy for it. The chosen seed is the one with the lowest validation loss; "
        "its column gives its test accuracy."
    )


def spectra_quest(run: Run) -> None:
    if not (task := by_speed(run.dataset)):
        raise Absent("the nineteen-class task needs the Spectra Quest set, or other faults at 19, 29 and 39 Hz")
    labels = list(classes_of(task))
    run.page.paragraph(
        f"The paper has 19 classes, and gives no accuracy on them. Here there are {len(labels)}: {', '.join(labels)}."
    )
    run.table("spectra-quest", [*_CASE, *_SCORES], _rows(run, task), "Mean accuracy with a class for each speed")


def _rows(run: Run, task: Dataset) -> list[list[object]]:
    cases = list(product(("ELCNN", TRADITIONAL), SCALINGS, possible_splits(run, task)))
    groups = (
        peer_jobs(run, task, name, split, scaling) if name == TRADITIONAL else elcnn_jobs(run, task, split, scaling)
        for name, scaling, split in cases
    )
    return [[*case, *_scores(results)] for case, results in zip(cases, grouped_results(run, groups), strict=True)]


def _scores(results: list[Result]) -> list[float]:
    validation, test = ([float(result[side]) for result in results] for side in ("validation", "test"))
    shares = map(mean_accuracy, (validation, test, [min(test)]))
    chosen = min(results, key=lambda result: float(result["validation_loss"]))
    return [int(results[0]["parameters"]), len(results), *shares, test.count(100), mean_accuracy([chosen["test"]])]
