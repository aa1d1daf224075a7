"""Attaches the null GPU to torch and Numba in every Python that starts under its driver."""

import importlib.machinery
import importlib.util
import os
import sys


def _import_torch(module, execute):
    from null_gpu_libraries import load_runtime, redirect_private_runtimes

    folder = os.path.dirname(module.__file__)
    runtime = load_runtime(folder)
    execute(module)
    if runtime:
        redirect_private_runtimes(folder, runtime)
        importlib.import_module("null_gpu_torch").attach()


def _import_numba_dispatcher(module, execute):
    execute(module)
    importlib.import_module("null_gpu_numba").attach(module)


class _ImportWatcher:
    """Takes over one module's import, so that a script still decides when that happens."""

    def __init__(self, name, do_import):
        self._name, self._do_import, self._is_searching = name, do_import, False

    def find_spec(self, name, path=None, target=None):
        if name != self._name or self._is_searching:
            return None
        self._is_searching = True
        try:
            spec = importlib.util.find_spec(name)
        finally:
            self._is_searching = False
        if spec and spec.has_location:
            execute = spec.loader.exec_module
            spec.loader.exec_module = lambda module: self._do_import(module, execute)
        return spec


def _run_the_hidden_sitecustomize():
    later = sys.path[sys.path.index(os.path.dirname(os.path.abspath(__file__))) + 1 :]
    spec = importlib.machinery.PathFinder.find_spec("sitecustomize", later)
    if spec:
        spec.loader.exec_module(importlib.util.module_from_spec(spec))


sys.meta_path.insert(0, _ImportWatcher("torch", _import_torch))
sys.meta_path.insert(0, _ImportWatcher("numba.cuda.dispatcher", _import_numba_dispatcher))
_run_the_hidden_sitecustomize()
