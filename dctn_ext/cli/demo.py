"""dctn demo"""

import shlex
from argparse import Namespace

from dctn_ext.cli.printing import plain
from dctn_ext.experiments.demo import BEARINGS_PER_CLASS, run_demo


def run(arguments: Namespace) -> int:
    demo = run_demo(arguments.out)
    print("All data here is simulated: the figures show that the program works, not how it does on real bearings.\n")
    print(f"Trained on {BEARINGS_PER_CLASS} bearings of each class. Accuracy on the held-out last quarter of each:")
    for model, outcome in demo.outcomes.items():
        print(f"  {model.upper():22}{outcome.accuracy:.1%}")

    print("\nNew bearings that neither model has seen:")
    rows = [["truth", *demo.cases[0].diagnoses]]
    for case in demo.cases:
        answers = [f"{each.most_probable} {each.confidence:.0%}" for each in case.diagnoses.values()]
        rows.append([case.title, *answers])
    for row in rows:
        print("  " + "".join(f"{cell:22}" for cell in row).rstrip())

    print("\nPicture:", plain(str(demo.picture)))
    print("Try next:", plain(shlex.join(["dctn", "diagnose", str(demo.models["dctn"]), str(demo.recording)])))
    return 0
