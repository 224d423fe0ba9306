"""dctn reproduce"""

from argparse import Namespace

from dctn_ext.cli.datasets import dataset_of
from dctn_ext.cli.printing import plain, print_note
from dctn_ext.cli.summaries import about_dataset
from dctn_ext.cli.workers import workers_of
from dctn_ext.experiments.papers import reproduce


def run(arguments: Namespace) -> int:
    dataset = dataset_of(arguments)
    for line in about_dataset(dataset):
        print_note(line)
    options = {name: getattr(arguments, name) for name in ("grid", "seed", "only")}
    done = reproduce(arguments.paper, dataset, arguments.out, workers=workers_of(arguments), **options)
    for study, reason in done.skipped.items():
        print(plain(f"Skipped {study}: {reason}."))
    print(plain(f"The {done.grid} grid's report is {done.report}"))
    if done.tables:
        print(f"Tables beside it: {', '.join(f'{name}.csv' for name in done.tables)}")
    return 0
