"""How much of the paper's protocol each grid runs."""

from typing import NamedTuple


class Grid(NamedTuple):
    """The runs of all studies.

    Attributes:
        repeats: The seeds of ELCNN itself.
        sweep_repeats: The seeds of each cell of Table 2.
        peer_repeats: The seeds of the traditional CNN and of Table 10's variants.
        peer_steps: The steps of Adam that those take.
        epochs, sweep_epochs: Of ELCNN itself, and of each cell of Table 2.
        windows: Of each class, on all three sides together.
        sizes, counts: The kernels of Table 2.
    """

    repeats: int
    sweep_repeats: int
    peer_repeats: int
    peer_steps: int = 4000
    epochs: int = 300
    sweep_epochs: int = 100
    windows: int = 1500
    sizes: tuple[int, ...] = (4, 8, 16, 32, 64)
    counts: tuple[int, ...] = (2, 4, 6, 8, 10, 12, 14, 16, 18, 20)


GRIDS = {
    "quick": Grid(repeats=3, sweep_repeats=1, peer_repeats=1, counts=(2, 4, 10, 20)),
    "reduced": Grid(repeats=10, sweep_repeats=3, peer_repeats=3),
    "full": Grid(repeats=10, sweep_repeats=10, peer_repeats=10, peer_steps=20_000, sweep_epochs=300),
}
