"""What all commands print alike."""

import sys

BAD_INPUT = 2
INPUT_ERRORS = (ValueError, OSError)


def plain(text: str) -> str:
    """`text` on one line, with control characters from names and files shown as escapes rather than obeyed."""
    return "".join(character if character.isprintable() else ascii(character)[1:-1] for character in text)


def describe(error: Exception) -> str:
    """The error as ``path: cause`` where it has a path."""
    if isinstance(error, OSError) and error.filename is not None:
        return f"{error.filename}: {error.strerror}"
    return str(error)


def print_error(error: Exception) -> None:
    from dctn_ext.data.errors import BadFiles  # its package loads NumPy, which --help does without

    for each in error.errors if isinstance(error, BadFiles) else [error]:
        print_note(f"dctn: {describe(each)}")


def print_note(text: str) -> None:
    """A line on standard error, which leaves standard output to the results."""
    print(plain(text), file=sys.stderr)
