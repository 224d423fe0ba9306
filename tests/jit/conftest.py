"""Fresh processes that load a one-line library through the real cache, so that each build takes seconds."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
SOURCE = """
#include <Python.h>
#include "answer.h"
#define TEXT(name) #name
#define NAME(name) TEXT(name)
#define JOIN(a, b) a##b
#define INIT(name) JOIN(PyInit_, name)
static PyModuleDef definition = {PyModuleDef_HEAD_INIT, NAME(TORCH_EXTENSION_NAME)};
PyMODINIT_FUNC INIT(TORCH_EXTENSION_NAME)() {
  PyObject* module = PyModule_Create(&definition);
  PyModule_AddIntConstant(module, "answer", ANSWER);
  return module;
}
"""
PROGRAM = """
import sys
from pathlib import Path
from dctn_ext.ops.jit import cache, loader, recipe
cache.CSRC = recipe.CSRC = Path(sys.argv[1])
loader.recipe_for = lambda backend: recipe.Recipe("cpu", "toy", ("toy.cpp",), ())
"""


class Toy:
    def __init__(self, folder):
        self.sources, self.root = folder / "my sources", folder / "my cache"
        self.cache = self.root / "dctn_ext"
        self.sources.mkdir()
        (self.sources / "toy.cpp").write_text(SOURCE)
        self.define("42")

    def define(self, answer):
        (self.sources / "answer.h").write_text(f"#define ANSWER {answer}\n")

    def start(self, then="print(loader.kernels('cpu').answer)", **variables):
        environment = {**os.environ, "TORCH_EXTENSIONS_DIR": str(self.root), "PYTHONPATH": str(ROOT), **variables}
        command = [sys.executable, "-c", PROGRAM + then, self.sources]
        pipe = subprocess.PIPE
        return subprocess.Popen(command, env=environment, stdout=pipe, stderr=pipe, text=True, start_new_session=True)

    def run(self, *args, **variables):
        return self.start(*args, **variables).communicate(timeout=240)


@pytest.fixture
def toy(tmp_path):
    return Toy(tmp_path)
