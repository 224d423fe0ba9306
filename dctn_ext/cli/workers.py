"""From --jobs and --scheduler to the workers of a command."""

from argparse import Namespace

from dctn_ext.experiments.jobs import Workers


def workers_of(arguments: Namespace) -> Workers:
    return Workers(arguments.jobs, arguments.scheduler)
