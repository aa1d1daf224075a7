"""Attaches the null GPU to torch in every Python that starts under its driver."""

import importlib.machinery
import os
import sys


class _TorchWatcher:
    """Acts just before and just after torch is imported, so that a script still decides when that is."""

    def find_spec(self, name, path=None, target=None):
        spec = importlib.machinery.PathFinder.find_spec(name, path) if name == "torch" else None
        if spec is None or spec.loader is None:
            return None
        execute = spec.loader.exec_module

        def execute_on_the_null_gpu(module):
            from null_gpu_libraries import load_runtime, redirect_private_runtimes

            runtime = load_runtime(os.path.dirname(spec.origin))
            execute(module)
            if runtime:
                from null_gpu_torch import attach

                redirect_private_runtimes(os.path.dirname(spec.origin), runtime)
                attach()

        spec.loader.exec_module = execute_on_the_null_gpu
        return spec


def _run_the_hidden_sitecustomize():
    here = os.path.dirname(os.path.abspath(__file__))
    later = sys.path[sys.path.index(here) + 1 :]
    spec = importlib.machinery.PathFinder.find_spec("sitecustomize", later)
    if spec:
        import importlib.util as util

        spec.loader.exec_module(util.module_from_spec(spec))


sys.meta_path.insert(0, _TorchWatcher())
_run_the_hidden_sitecustomize()
