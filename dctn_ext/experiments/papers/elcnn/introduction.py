"""What the report says of the protocol and the grid."""

from dctn_ext.experiments.papers.elcnn.fits import BATCH_SIZE, LEARNING_RATE, PEER_BATCH_SIZE
from dctn_ext.experiments.papers.elcnn.grids import GRIDS
from dctn_ext.experiments.papers.elcnn.samples import WINDOW
from dctn_ext.experiments.papers.elcnn.tasks import by_speed
from dctn_ext.experiments.papers.study import Run


def introduce(run: Run) -> None:
    grid, page = GRIDS[run.grid], run.page
    page.paragraph(
        "The paper is 'Research on fault diagnosis and feature extraction mechanism visualization of rotating "
        "machinery based on improved 1D CNN'. Its figures are on the CWRU and Spectra Quest sets."
    )
    page.paragraph(
        f"Each class has {grid.windows} windows of {WINDOW} samples at equal intervals, 7:1:2 for training, validation "
        "and test. The random split, the paper's, deals them at random: where they overlap the sides share samples, "
        "and the result is too good. The time split first cuts each recording at 70% and 80%, so the sides share "
        "none. Both show how well these same bearings are recognised, and say nothing about another."
    )
    page.paragraph(
        "Each window is scaled to 0 to 1 (minmax), as in the paper, or where a table says standard, to mean 0 and "
        "variance 1, as ELCNNClassifier does by default. The paper gives no training recipe. Here ELCNN takes "
        f"{grid.epochs} epochs of Adam on batches of {BATCH_SIZE}, at a rate that falls from {LEARNING_RATE} along a "
        f"cosine. The traditional CNN and the variants take {grid.peer_steps} steps on batches of {PEER_BATCH_SIZE}. "
        f"Nothing stops early. The seeds are {grid.repeats} for ELCNN, {grid.sweep_repeats} for the sweep and "
        f"{grid.peer_repeats} for the other networks."
    )
    page.paragraph(
        "What the layers learn is measured on test windows of the paper's split: tables give medians over windows and "
        "seeds, and figures show the first window under the first seed."
    )
    if by_speed(run.dataset):
        page.note("The data has the paper's three speeds, so the sweep and all after it use a class for each speed.")
