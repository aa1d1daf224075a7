import pytest

from tests.compatibility.examples import RELEASES, lay_out


@pytest.fixture(autouse=True)
def release(request, _own_folder):
    """Lay out the files of a release: the first, unless the test names others."""
    name = getattr(request, "param", RELEASES[0])
    lay_out(name)
    return name
