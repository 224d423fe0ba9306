import json
from typing import NamedTuple

import pytest

from dctn_ext.cli import main


class Result(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def objects(self):
        return [json.loads(line) for line in self.out.splitlines()]


@pytest.fixture
def dctn(capsys):
    """Run the command in this process."""

    def run(*arguments):
        try:
            status = main(list(map(str, arguments)))
        except SystemExit as stop:
            status = stop.code
        return Result(status, *capsys.readouterr())

    return run
