"""What the report says of the protocol and the grid."""

from dctn_ext.experiments.papers.dctn.grids import GRIDS
from dctn_ext.experiments.papers.dctn.trials import WINDOWS, conditions, last_condition, window_length
from dctn_ext.experiments.papers.study import Run


def introduce(run: Run) -> None:
    grid, datasets, page = GRIDS[run.grid], conditions(run.dataset), run.page
    page.paragraph(
        "The paper is 'Deep convolutional tree-inspired network: a decision-tree-structured neural network for "
        "hierarchical fault diagnosis of bearings'. Its figures are on the DIRG set, with windows split at random."
    )
    page.paragraph(
        f"Here each class has {WINDOWS} windows of {window_length(run.dataset)} samples. Each recording is first cut "
        "in time at the training ratio, and each side gives its share of the windows, evenly spaced. So they overlap "
        "within a side only. That shows how well these same bearings are recognised; only case two asks about others. "
        f"Table 4 covers each condition; as in the paper, the rest uses the fastest ({last_condition(run.dataset)[0]})."
    )
    page.paragraph(
        "DCTN has the paper's settings: scalogram magnitudes up to Nyquist (power 1 and band 1, unlike "
        "DCTNClassifier), batches of 16, a learning rate of 0.01 and ω = 10. Each of its two stages takes "
        f"{grid.table_steps} steps in Table 4 and {grid.steps} elsewhere; the other networks take {2 * grid.steps} in "
        "all. Figures are means over seeds: "
        f"{grid.repeats} for DCTN and the flat CNN (TFD-CNN), and {grid.peer_repeats} for the other comparisons, which "
        "choose their settings on the training side. The learning rates open to LBCNN and WDCNN are: "
        f"{', '.join(map(str, sorted(grid.rates)))}."
    )
    if unused := len(run.dataset.examples) - sum(len(dataset.examples) for dataset in datasets.values()):
        page.note(f"Recordings that are left out, since their condition lacks a class: {unused}.")
