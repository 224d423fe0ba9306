"""How unfit input is reported, and the limits on its size."""

from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from types import ModuleType

MOST_SAMPLES = 2**31  # in a channel: 11 hours at 51.2 kHz
MOST_CHANNELS = 1024


class Refusal(ValueError):
    """A fault of a file that is already put in words for its user, unlike what a parser raises."""


class BadFiles(ValueError):
    """The faults of several files, so that all can be mended before the next try."""

    def __init__(self, errors: list[Exception]) -> None:
        super().__init__("\n".join(map(str, errors)))
        self.errors = errors


def check_limit(count: int, most: int, things: str) -> None:
    if count > most:
        raise Refusal(f"{count:,} {things} are past the limit of {most:,}; split the file")


@contextmanager
def parsing(kind: str) -> Iterator[None]:
    """Libraries meet damage with whatever their parser happens to raise, an OSError without a cause included."""
    try:
        yield
    except Exception as error:
        if isinstance(error, Refusal) or (isinstance(error, OSError) and error.filename):
            raise
        raise Refusal(f"not a complete {kind} ({str(error) or type(error).__name__})") from error


def import_extra(module: str, extra: str, purpose: str = "reading it") -> ModuleType:
    """A library that only the extra `extra` installs."""
    try:
        return import_module(module)
    except ModuleNotFoundError as error:
        raise Refusal(f"{purpose} needs {module}; install that with: pip install 'dctn_ext[{extra}]'") from error
