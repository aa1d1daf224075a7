import pytest

from tests.compatibility.examples import lay_out


@pytest.fixture(autouse=True)
def _released_files(_own_folder):
    lay_out()
