import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest
from hypothesis import settings

from harness.stacks.cache import SEARCH
from tests.local_index import Index
from tests.support import ROOT

_SLURM = ROOT / "tools/local_slurm.sh"

settings.register_profile("seeded", derandomize=True, database=None, deadline=None, max_examples=60)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def _own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("HARNESS_MATRIX", raising=False)
    monkeypatch.delenv("UV_PYTHON", raising=False)  # nox sets it, and a test's uv would install beside pytest
    monkeypatch.setattr(SEARCH, "limit_bytes", None)  # a search in this process would leave it set


@pytest.fixture
def index(monkeypatch):
    monkeypatch.setenv("PIP_CONFIG_FILE", "/dev/null")
    monkeypatch.setenv("PIP_INDEX_URL", Path("index").resolve().as_uri())
    monkeypatch.setenv("HARNESS_CACHE_DIR", str(Path("cache").resolve()))
    monkeypatch.setenv("HARNESS_TORCH_INDEX", Path("whl").resolve().as_uri())
    for name in ("UV_DEFAULT_INDEX", "UV_INDEX_URL", "PIP_EXTRA_INDEX_URL", "PIP_FIND_LINKS"):
        monkeypatch.delenv(name, raising=False)
    return Index()


@pytest.fixture
def _slurm(monkeypatch):
    if not shutil.which("slurmctld", path=f"{os.environ['PATH']}:/usr/sbin") or os.geteuid():
        pytest.skip("starting Slurm takes slurm-wlm and root")
    with tempfile.TemporaryDirectory() as folder:  # short, since it holds a socket
        monkeypatch.setenv("SLURM_CONF", f"{folder}/slurm.conf")
        try:
            subprocess.run([_SLURM, "start", folder], check=True)
            yield
        finally:
            subprocess.run([_SLURM, "stop", folder], check=True)
