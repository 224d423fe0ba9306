"""Case one: every class is on both sides, and the share that trains varies."""

from collections.abc import Mapping, Sequence

from dctn_ext.data import Dataset
from dctn_ext.data.sets import dirg
from dctn_ext.experiments.papers.dctn import published
from dctn_ext.experiments.papers.dctn.grids import GRIDS
from dctn_ext.experiments.papers.dctn.measuring import APPROACHES, DCTN, Approach, Question, accuracy, mean, measure
from dctn_ext.experiments.papers.dctn.readings import Reading
from dctn_ext.experiments.papers.dctn.trials import conditions, holds_windows, last_condition
from dctn_ext.experiments.papers.study import Absent, Result, Run

_OMEGAS = (0.1, 0.5, 1.0, 5.0, 10.0, 50.0, 100.0, 500.0)
_ACCURACY = "Accuracy in percent at each training ratio, split by time"

Answers = dict[tuple[str, float], list[Result]]


def ratios(run: Run) -> None:
    """Table 4."""
    datasets, grid = conditions(run.dataset), GRIDS[run.grid]
    shares = possible_ratios(run, grid.ratios, list(datasets.values()))
    questions = {
        (name, r): Question(dataset, r, APPROACHES[DCTN]) for name, dataset in datasets.items() for r in shares
    }
    answers = measure(run, questions, grid._replace(steps=grid.table_steps))
    ours, rows = _means(answers), {}
    for condition, row in ours.items():
        rows[condition] = row
        if run.dataset.description == dirg.NAME and condition in published.BY_CONDITION:
            rows[f"{condition}, paper"] = _at(shares, published.BY_CONDITION[condition])
    overall = {"mean": [mean(column) for column in zip(*ours.values(), strict=True)]}
    overall["mean, paper (DIRG)"] = _at(shares, published.MEAN)
    lowest = [round(min(accuracy(each) for c in datasets for each in answers[c, ratio]), 2) for ratio in shares]
    table = [[name, *row, mean(row)] for name, row in [*rows.items(), *overall.items(), ("lowest run", lowest)]]
    run.table("table4_ratios", ["condition", *map(str, shares), "mean"], table, f"Table 4. {_ACCURACY}")
    if shares[1:]:
        _plot(run, "Table 4's means over conditions and seeds.", shares, overall)


def omega(run: Run) -> None:
    """Fig. 8."""
    readings = {f"{omega:g}": Reading(omega=omega) for omega in _OMEGAS}
    condition, shares, answers = _sweep(run, GRIDS[run.grid].omega_ratios, readings)
    ours = _means(answers)
    run.page.paragraph(
        "The paper finds ω = 10 best, 0.1 to 1 unsatisfactory and 100 and 500 between, and 100% for every ω at ratios "
        "above 0.5. Its text has figures for ω = 10 only."
    )
    rows = [[name, *row] for name, row in ours.items()] + [["10, paper (DIRG)", *_at(shares, published.C17)]]
    run.table("fig8_omega", ["omega", *map(str, shares)], rows, f"Fig. 8. {_ACCURACY}; {condition}")
    with run.page.figure("Fig. 8. Accuracy by ω: the mean over seeds, and their range.") as figure:
        axes = figure.subplots()
        for column, ratio in enumerate(shares):
            axes.plot(_OMEGAS, [row[column] for row in ours.values()], "o-", label=f"ratio {ratio}")
            seeds = [[accuracy(each) for each in answers[name, ratio]] for name in readings]
            axes.fill_between(_OMEGAS, list(map(min, seeds)), list(map(max, seeds)), alpha=0.15)
        axes.set(xscale="log", xlabel="ω, the weight of the tree's loss", ylabel="accuracy (%)", xticks=_OMEGAS)
        figure.legend(loc="outside right upper")


def comparisons(run: Run) -> None:
    """Fig. 9."""
    condition, shares, answers = _sweep(run, GRIDS[run.grid].peer_ratios, APPROACHES)
    ours = _means(answers)
    run.page.paragraph(
        "The paper finds DCTN ahead of the flat CNN, the networks ahead of SVM, KNN and ELM, and scalograms ahead of "
        "time features. Its text has figures for DCTN only. TFD is its name for the scalogram."
    )
    rows = [[name, *row] for name, row in ours.items()] + [[f"{DCTN}, paper (DIRG)", *_at(shares, published.C17)]]
    run.table("fig9_comparisons", ["approach", *map(str, shares)], rows, f"Fig. 9. {_ACCURACY}; {condition}")
    _plot(run, "Fig. 9. The same figures as curves.", shares, ours)
    chosen = [
        [name, ratio, str(results[0]["chosen"])] for (name, ratio), results in answers.items() if "chosen" in results[0]
    ]
    caption = "What the searches on the training side chose, for the first seed"
    run.table("fig9_settings", ["approach", "ratio", "settings"], chosen, caption)


def possible_ratios(run: Run, wanted: Sequence[float], datasets: Sequence[Dataset]) -> list[float]:
    """The ratios that leave a window on both sides. A note names the others."""
    possible = [ratio for ratio in wanted if all(holds_windows(dataset, ratio) for dataset in datasets)]
    if others := ", ".join(str(ratio) for ratio in wanted if ratio not in possible):
        reason = f"a recording is too short for a window of 0.1 s on both sides of a cut at {others}"
        if not possible:
            raise Absent(reason)
        run.page.note(f"Some ratios are left out: {reason}.")
    return possible


def _sweep(run: Run, wanted: Sequence[float], approaches: Mapping[str, Approach]) -> tuple[str, list[float], Answers]:
    condition, dataset = last_condition(run.dataset)
    shares = possible_ratios(run, wanted, [dataset])
    questions = {(name, r): Question(dataset, r, approach) for name, approach in approaches.items() for r in shares}
    return condition, shares, measure(run, questions)


def _means(answers: Answers) -> dict[str, list[float]]:
    """For each name, the mean over seeds at each ratio."""
    rows: dict[str, list[float]] = {}
    for (name, _), results in answers.items():
        rows.setdefault(name, []).append(mean(map(accuracy, results)))
    return rows


def _at(shares: Sequence[float], row: Sequence[float]) -> list[float]:
    return [row[published.RATIOS.index(ratio)] for ratio in shares]


def _plot(run: Run, caption: str, shares: Sequence[float], rows: Mapping[str, list[float]]) -> None:
    with run.page.figure(caption) as figure:
        axes = figure.subplots()
        for (name, row), marker in zip(rows.items(), "os^v<>DPX*", strict=False):
            axes.plot(shares, row, marker=marker, markersize=5, fillstyle="none", label=name)
        axes.set(xlabel="training ratio", ylabel="accuracy (%)", xticks=shares)
        figure.legend(loc="outside right upper")
