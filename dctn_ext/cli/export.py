"""dctn export"""

from argparse import Namespace

from dctn_ext.cli.printing import plain
from dctn_ext.export import export_model
from dctn_ext.training.model_file import load_predictor


def run(arguments: Namespace) -> int:
    predictor = load_predictor(arguments.model, "cpu")
    export_model(predictor, arguments.out)
    rate = "at an unknown rate" if predictor.fs is None else f"at {predictor.fs:g} Hz"
    print(
        f"Takes windows of {predictor.window} samples {rate}; gives the probabilities of {len(predictor.tree)} classes."
    )
    print(plain(f"Saved {arguments.out}"))
    return 0
