"""How much of the paper's protocol each grid runs."""

from typing import NamedTuple

from dctn_ext.experiments.papers.dctn.published import RATIOS


class Grid(NamedTuple):
    """The runs of all studies.

    Attributes:
        ratios, omega_ratios, peer_ratios: The training ratios of Table 4, of Fig. 8 and of Fig. 9.
        repeats: The seeds of DCTN and of the flat CNN.
        peer_repeats: The seeds of the other comparisons, each of which searches its own settings.
        steps: Of each of DCTN's two stages. The other networks take as many as both together.
        rates: The learning rates that LBCNN and WDCNN choose from.
        table_steps: The `steps` of Table 4: in every grid, those of `DCTNClassifier`.
    """

    ratios: tuple[float, ...]
    omega_ratios: tuple[float, ...]
    peer_ratios: tuple[float, ...]
    repeats: int
    peer_repeats: int
    steps: int
    rates: tuple[float, ...]
    table_steps: int = 500


_RATES = (0.003, 0.01, 0.001)

GRIDS = {
    "quick": Grid((0.1, 0.5), (0.1,), (0.1, 0.5), repeats=1, peer_repeats=1, steps=250, rates=_RATES[:1]),
    "reduced": Grid(RATIOS, (0.1, 0.5), (0.1, 0.3, 0.5), repeats=3, peer_repeats=1, steps=250, rates=_RATES),
    "full": Grid(RATIOS, RATIOS, RATIOS, repeats=10, peer_repeats=10, steps=500, rates=_RATES),
}
