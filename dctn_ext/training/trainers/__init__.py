"""How each kind of network takes steps of Adam, several networks at a time."""

from dctn_ext.training.trainers.base import Trainer
from dctn_ext.training.trainers.dctn import DCTNTrainer
from dctn_ext.training.trainers.elcnn import ELCNNTrainer

TRAINERS: dict[str, type[Trainer]] = {"dctn": DCTNTrainer, "elcnn": ELCNNTrainer}

__all__ = ["TRAINERS", "DCTNTrainer", "ELCNNTrainer", "Trainer"]
