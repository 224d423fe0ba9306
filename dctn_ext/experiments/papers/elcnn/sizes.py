"""Table 2: accuracy by the size and the count of ELCNN's kernels."""

from itertools import product

import numpy as np

from dctn_ext.experiments.papers.elcnn.fits import HELD_OUT, Sweep, Training, fit_sweep
from dctn_ext.experiments.papers.elcnn.grids import GRIDS
from dctn_ext.experiments.papers.elcnn.published import BEST_KERNELS, CWRU_ACCURACY
from dctn_ext.experiments.papers.elcnn.tasks import classes_of, task_of
from dctn_ext.experiments.papers.elcnn.trained import grouped_results, mean_accuracy, possible_splits, samplings
from dctn_ext.experiments.papers.study import Job, Run


def sweep(run: Run) -> None:
    grid, task = GRIDS[run.grid], task_of(run.dataset)
    splits = possible_splits(run, task)
    cases = list(product(splits, grid.sizes))
    groups = (
        [
            Job(fit_sweep, task, Sweep(Training(sampling, grid.sweep_epochs), size, grid.counts))
            for sampling in samplings(run, grid.sweep_repeats, split)
        ]
        for split, size in cases
    )
    results = grouped_results(run, groups)
    validation, test = (
        np.apply_along_axis(mean_accuracy, 1, [[each[side] for each in seeds] for seeds in results])
        for side in HELD_OUT
    )
    run.table(
        "sweep",
        ["split", "taps", *(f"{count} kernels" for count in grid.counts)],
        [[*case, *row] for case, row in zip(cases, test.tolist(), strict=True)],
        f"Mean test accuracy in % after {grid.sweep_epochs} epochs",
    )

    cells = list(product(grid.sizes, grid.counts))
    parameters = np.array([count * (size + len(classes_of(task))) for size, count in cells])
    rows: list[list[object]] = []
    for split, judged, measured in zip(
        splits, *(np.split(each, len(splits)) for each in (validation, test)), strict=True
    ):
        best = np.lexsort((parameters, -judged.ravel()))[0]
        rows.append([f"{split} split", *cells[best], int(parameters[best]), float(measured.flat[best])])
    rows.append(["paper, on CWRU", *BEST_KERNELS, None, CWRU_ACCURACY])
    caption = "The smallest network of those with the best validation accuracy"
    run.table("sweep-best", ["chosen by", "taps", "kernels", "parameters", "test (%)"], rows, caption)
