"""Gives the names of k2's wheels: the real ones where they are beside the checkout, and a product in their style."""

import itertools

import pytest

from tests.support import shared

_BUILDS = {"2.0.1": "11.7 11.8", "2.1.2": "11.8 12.1", "2.6.0": "11.8 12.4 12.6", "2.7.1": "11.8 12.6 12.8"}
_PLATFORMS = ("manylinux_2_27_x86_64.manylinux_2_28_x86_64", "manylinux_2_28_aarch64", "win_amd64")


@pytest.fixture(params=["made up", "real"])
def k2_names(request):
    if request.param == "real":
        names = shared("outside/vectors/k2_wheel_names.json")
        return names["cuda"] + names["cpu"]
    builds = [f"cuda{cuda}.torch{torch}" for torch, cudas in _BUILDS.items() for cuda in cudas.split()]
    builds += [f"cpu.torch{torch}" for torch in _BUILDS]
    parts = itertools.product(["1.24.4.dev20250715", "1.24.4.dev20250208"], builds, [310, 312, 313], _PLATFORMS)
    return [f"k2-{version}+{build}-cp{python}-cp{python}-{system}.whl" for version, build, python, system in parts]
