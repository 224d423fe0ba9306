"""Writing result files so that nothing is lost on the way."""

import errno
import os
import tempfile
import uuid
from pathlib import Path


def check_writable(path: Path) -> None:
    """Raise an OSError now if `write_atomically` could not write `path` later."""
    if path.exists() and not path.is_file():
        raise OSError(errno.EINVAL, "cannot be written, since it is a folder or a device", str(path))
    if path.exists() and not os.access(path, os.W_OK):
        raise OSError(errno.EACCES, "cannot be written, since it is read-only", str(path))
    try:
        tempfile.TemporaryFile(dir=path.resolve().parent).close()
    except OSError as error:
        raise OSError(error.errno, f"cannot be written in its folder ({error.strerror})", str(path)) from error


def write_atomically(path: Path, content: bytes) -> None:
    """Leave `path` either as it was or complete, with the permissions of any new file."""
    check_writable(path)
    target = path.resolve()  # write through a link rather than replace it
    partial = target.with_name(f".{uuid.uuid4().hex}.partial")
    try:
        with partial.open("xb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(target)
    finally:
        partial.unlink(missing_ok=True)
