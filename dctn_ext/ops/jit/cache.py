"""The cache of built libraries: look, lock, look again, build in a private folder, rename into place.

A library's name is a hash of its recipe, and a file under that name is always whole. So loading needs no lock and no
write access. The lock is the operating system's, and dies with a killed process.
"""

import importlib.util
import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from types import ModuleType

from torch._appdirs import user_cache_dir

from dctn_ext.ops.jit.recipe import CSRC, NVCC_FLAGS, Recipe, build_environment


class BuildError(RuntimeError):
    """The kernels could not be built or loaded, although there is a compiler."""


def cache_folder() -> Path:
    root = os.environ.get("TORCH_EXTENSIONS_DIR") or user_cache_dir(appname="torch_extensions")
    return Path(root).absolute() / "dctn_ext"


def library_path(recipe: Recipe) -> Path:
    return cache_folder() / f"{recipe.name()}.so"


def build(recipe: Recipe) -> Path:
    """The file of `recipe`'s library, built first if need be. Raises MissingToolError or BuildError."""
    path = library_path(recipe)
    try:
        if not path.exists():
            _build_once(recipe, path)
    except OSError as error:
        raise BuildError(
            f"cannot build the kernels in {path.parent}: {error}. Set TORCH_EXTENSIONS_DIR to a writable folder."
        ) from error
    return path


def load(recipe: Recipe) -> ModuleType:
    """What `build` makes, imported."""
    path = build(recipe)
    spec = importlib.util.spec_from_file_location(path.stem, path)
    assert spec is not None and spec.loader is not None  # noqa: PT018
    try:
        module = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(module)
    except ImportError as error:
        raise BuildError(f"cannot load the kernels: {error}. Delete {path} to have them built again.") from error
    return module


def _build_once(recipe: Recipe, path: Path) -> None:
    from filelock import FileLock

    environment = build_environment(recipe)
    path.parent.mkdir(parents=True, exist_ok=True)
    log = path.with_suffix(".log")  # exists only after a failure
    known_failure = _stamp(log)
    with FileLock(path.with_suffix(".lock")):
        if path.exists():
            return
        # A new log means that the build this process waited for has failed; repeating it would fail again.
        if _stamp(log) == known_failure and _build(recipe, path, log, environment):
            return
        errors = [line for line in log.read_text(errors="replace").splitlines() if "error" in line and len(line) < 400]
        first = f" The first error: {errors[0].strip()}" if errors else ""
        raise BuildError(f"building the {recipe.backend.upper()} kernels failed; the log is {log}.{first}")


def _stamp(log: Path) -> int | None:
    return log.stat().st_mtime_ns if log.exists() else None


def _build(recipe: Recipe, path: Path, log: Path, environment: dict[str, str]) -> bool:
    prefix = f"{path.stem}.build-"
    for abandoned in path.parent.glob(f"{prefix}*"):
        shutil.rmtree(abandoned, ignore_errors=True)
    print(
        f"dctn_ext: compiling the {recipe.backend.upper()} kernels for {recipe.target}, once; this takes "
        + ("some minutes" if ";" in recipe.target else "up to a minute"),
        file=sys.stderr,
        flush=True,
    )
    with tempfile.TemporaryDirectory(prefix=prefix, dir=path.parent, ignore_cleanup_errors=True) as name:
        folder = Path(name)
        order = {
            "name": path.stem,
            "backend": recipe.backend,
            "sources": [str(CSRC / source) for source in recipe.sources],
            "flags": recipe.flags,
            "nvcc_flags": NVCC_FLAGS,
            "path": [os.path.abspath(entry) for entry in sys.path],
        }
        (folder / "order.json").write_text(json.dumps(order))
        with (folder / "log").open("wb") as output:
            command = [sys.executable, "-P", str(Path(__file__).with_name("build.py")), name]
            done = subprocess.run(command, env=environment, stdin=subprocess.DEVNULL, stdout=output, stderr=output)
        if done.returncode != 0:
            (folder / "log").replace(log)
            return False
        with (folder / path.name).open("rb") as built:
            os.fsync(built.fileno())
        (folder / path.name).replace(path)
        log.unlink(missing_ok=True)
        return True
