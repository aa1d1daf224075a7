"""Files give what their own tools install, and pastes the nearest stack: with real uv, on an index of small wheels."""

import json
import sys
import tarfile
from pathlib import Path

import pytest

from harness.common.errors import BadInput, NotRun
from harness.stacks.files.reading import read_stack
from harness.stacks.installing.build import build
from harness.stacks.installing.nearest import nearest
from harness.stacks.pastes.pasted import MOST_PASTED
from harness.stacks.prepare import locked, rebuilt
from harness.stacks.uv.command import uv
from tests.local_index import make_sdist
from tests.support import call, harness, make_wheel, write

SERIES = "{}.{}".format(*sys.version_info)
POETRY_LOCK = """
[[package]]
name = "Nemo_Toolkit"
version = "2.0"
dependencies = {colorama = {version = "*", markers = "sys_platform == 'win32'"}}
source = {type = "legacy", url = "PRIVATE", reference = "mirror"}
[[package]]
name = "colorama"
version = "0.4.6"
[[package]]
name = "for-an-extra"
version = "1.0"
optional = true
[[package]]
name = "own"
version = "1.0"
source = {type = "file", url = "wheels/own-1.0-py3-none-any.whl"}
[metadata]
python-versions = "^3.8"
"""
POETRY_PROJECT = """
[tool.poetry.dependencies]
python = "^3.8"
nemo-toolkit = {version = "^2.0", source = "mirror"}
colorama = {version = "*", platform = "win32"}
for-an-extra = {version = "*", optional = true}
own = {path = "wheels/own-1.0-py3-none-any.whl"}
[[tool.poetry.source]]
name = "mirror"
url = "PRIVATE"
priority = "explicit"
"""
UV_PROJECT = """
[project]
name = "lab"
dependencies = ["nemo-toolkit<3", "own", "colorama; os_name == 'nt'"]
[tool.uv]
index = [{name = "mirror", url = "PRIVATE", explicit = true}]
sources = {nemo-toolkit = {index = "mirror"}, own = {path = "wheels/own-1.0-py3-none-any.whl"}}
"""
PIPFILE = {
    "_meta": {"requires": {"python_version": SERIES}, "sources": [{"name": "mirror", "url": "PRIVATE"}]},
    "default": {
        "nemo-toolkit": {"version": "==2.0", "index": "mirror"},
        "own": {"path": "wheels/own-1.0-py3-none-any.whl"},
        "colorama": {"version": "==0.4.6", "markers": "os_name == 'nt'"},
    },
}
REQUIREMENTS = """
--extra-index-url PRIVATE
-c nested/limits.txt
nemo_toolkit \\
  --hash=sha256:00
colorama==0.4.6 ; os_name == 'nt'  # ours
./wheels/own-1.0-py3-none-any.whl
"""
FAILING_PASTE = """
Traceback (most recent call last):
  File "/env/lib/python3.11/site-packages/caller/__init__.py", line 1, in <module>
    from hub import gone
ImportError: cannot import name 'gone' from 'hub'
"""


def read(text, name="file"):
    return read_stack(str(write(name, text)))


def versions_of(found):
    return {pin.name: pin.version for pin in found.lock.pins}, "\n".join(found.differences)


def near(pasted, **options):
    return versions_of(nearest(pasted, print, tools=False, **options))


@pytest.fixture
def tools(index):
    for name, version in [("numpy", "1.26.4"), ("numpy", "2.0.0"), ("pytest", "9.0"), ("hypothesis", "6.0")]:
        index.add(name, version)
    return index


@pytest.mark.parametrize(
    "text",
    [POETRY_LOCK, POETRY_PROJECT, UV_PROJECT, json.dumps(PIPFILE), REQUIREMENTS],
    ids=["poetry.lock", "poetry", "uv", "pipenv", "pip"],
)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_named_indexes_paths_and_constraints_are_kept(index, text, encoding):
    index.add("nemo_toolkit", "1.0", "raise SystemExit('a stranger')")
    for version in ("2.0", "3.0"):
        wheel = make_wheel("private/nemo-toolkit", "nemo_toolkit", version)
        with wheel.with_name("index.html").open("a") as page:
            page.write(f'<a href="{wheel.name}">{wheel.name}</a>')
    make_wheel("project/wheels", "own", "1.0")
    write("project/nested/limits.txt", "-r more.txt")
    write("project/nested/more.txt", "nemo-toolkit<3")
    text = text.replace("PRIVATE", Path("private").resolve().as_uri())
    Path("project/file").write_bytes(text.replace("\n", "\r\n").encode(encoding))
    found = rebuilt(read_stack("project/file"), print)
    assert versions_of(found) == ({"nemo-toolkit": "2.0", "own": "1.0"}, "")
    assert call(build(found, print).python, "-c", "import nemo_toolkit, own").code == 0


@pytest.mark.parametrize("name", ["uv.lock", "pylock.toml"])
def test_a_lock_that_uv_wrote_is_taken_whole(index, name):
    parts = [f"part{number}" for number in range(150)]
    for part in (*parts, "windows", "optional"):
        index.add(part, "1.0")
    index.add("framework", "1.0", requires=[*parts, "windows; os_name == 'nt'"])
    project = f'[project]\nname = "own"\nversion = "0"\nrequires-python = "=={SERIES}.*"\ndependencies = ["framework"]'
    project += '\noptional-dependencies.more = ["optional"]'
    options = f"--project={write('own/pyproject.toml', project).parent.resolve()}", f"--python={sys.executable}"
    uv("export", *options, "-o", Path("own/pylock.toml").resolve())
    index.add("part0", "2.0")
    for path in (Path("own", name), write("apart.lock", Path("own", name).read_text())):
        assert versions_of(rebuilt(read_stack(str(path)), print)) == (dict.fromkeys(["framework", *parts], "1.0"), "")


@pytest.mark.stacks
def test_a_setup_py_is_read_by_its_backend():
    write("setup.py", "import setuptools\nsetuptools.setup(name='lab', install_requires=['si' + 'x<1.16'])")
    assert versions_of(rebuilt(read_stack("setup.py"), print))[0] == {"six": "1.15.0"}


def test_a_lock_chooses_its_python(index):
    index.add("thing", "1.0")
    lock = 'requires-python = "{}"\n[[packages]]\nname = "thing"\nversion = "1.0"'
    with pytest.raises(NotRun, match=r"needs Python <3\.6"):
        rebuilt(read(lock.format("<3.6")), print)
    try:
        assert rebuilt(read(lock.format(">=3.8,<3.9")), print).python.series == "3.8"
    except NotRun as obstacle:
        assert "3.8" in str(obstacle)  # noqa: PT017 - this machine has none, and no other is taken in its place


@pytest.mark.parametrize("prose", ["", "This is what I have:\n"])
def test_the_python_is_one_for_which_every_pin_has_a_wheel(index, prose):
    index.add("torch", "1.13.1")
    index.add("torchaudio", "0.13.1", tag="py310-none-any", mark='data-requires-python="<3.11"')
    index.add("torchaudio", "2.11.0")
    found = rebuilt(read(f"{prose}torch==1.13.1\ntorchaudio==0.13.1"), print)
    assert (found.python.series, versions_of(found)[0]["torchaudio"]) == ("3.10", "0.13.1")


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("file", "[[package]]\nname = ", "cannot be read"),
        ("file", "[[package]]\nname = 3", "cannot be read"),
        ("env.yml", "\n", "the file is empty"),
        ("file", "dependencies: [", "cannot be read"),
        ("file", '{"_meta": 1}', "cannot be read"),
        ("typo.txt", "torch>=1.13,<2\nlhotse=1.16", "'lhotse=1.16' is no requirement"),
        ("requirements.txt", "torch>=1.13,<2\nlhotse 1.16", "'lhotse 1.16' is no requirement"),
        ("file", "torch\n-r absent.txt", "absent.txt"),
        ("file", "torch\n-r file", "includes itself"),
        ("file", "torch\n--python /bin/false", "--python is no option"),
        ("Dockerfile", "RUN pip install torch==2.0.1", "no format that we read"),
        ("env.yml", "dependencies:\n- numpy >>> 1", "no conda package"),
    ],
)
def test_a_faulty_or_unknown_file_is_refused(name, text, cause):
    with pytest.raises(BadInput, match=cause):
        read(text, name)


@pytest.mark.parametrize("lacking", ["private==1.0", "hub==1.0"])
def test_what_cannot_be_had_stops_the_run_unless_it_is_accepted(tools, lacking):
    tools.add("caller", "1.0", requires=["hub>=2"])
    for version in ("1.0", "2.0"):
        tools.add("hub", version)
    write("needs.txt", f"caller==1.0\n{lacking}")
    refused = harness("run", "--stack=needs.txt", "--", "python", "-c", "import caller")
    assert (refused.code, "nearest:needs.txt" in refused.out + refused.err) == (125, True)
    versions, differences = versions_of(locked(read_stack("nearest:needs.txt"), print))
    assert versions["caller"] == "1.0"
    assert ("private: 1.0 in the original; none here" in differences) != ("overridden" in differences)


def test_an_environment_that_existed_keeps_pins_that_forbid_each_other(index):
    index.add("caller", "1.0", requires=["hub>=2"])
    index.add("hub", "1.0")
    versions, differences = versions_of(rebuilt(read("caller==1.0\nhub==1.0"), print))
    assert (versions, "overridden" in differences) == ({"caller": "1.0", "hub": "1.0"}, True)


def test_a_conda_name_is_not_looked_up_on_the_index(index):
    for name in ("torch", "brotli-python", "zstd"):
        index.add(name, "1.0")
    rows = "".join(f"[conda] {name}   1.0   py311_0\n" for name in ("pytorch", "brotli-python", "zstd"))
    versions, differences = near(read(f"Versions of relevant libraries:\n{rows}"))
    assert (versions, "conda's own: brotli-python, zstd" in differences) == ({"torch": "1.0"}, True)


def test_a_paste_is_rebuilt_with_the_package_that_failed(index):
    index.add("caller", "1.0", requires=["hub>=2"])
    for version in ("1.0", "2.0"):
        index.add("hub", version)
        index.add("other", version)
    versions, differences = near(read(f"{FAILING_PASTE}\n$ pip freeze\ncaller==1.0\nhub==1.0\nother==1.0\nmy==1.0"))
    assert versions == {"caller": "1.0", "hub": "1.0", "other": "1.0"}
    assert "overridden" in differences
    assert "my: 1.0 in the original; none here" in differences
    assert near(read(FAILING_PASTE))[0] == {"caller": "1.0", "hub": "2.0"}

    everything = "".join(f"part{number}==1.0\n" for number in range(MOST_PASTED))
    pasted = read(f"{FAILING_PASTE}\ncaller==1.0\nhub==1.0\n{everything}")
    assert (len(pasted.wanted), len(pasted.left_out)) == (1, MOST_PASTED + 1)
    assert near(pasted)[0] == {"caller": "1.0", "hub": "1.0"}


def test_a_source_package_in_a_paste_is_built_only_with_consent(index):
    index.add("hub", "1.0")
    index.add("caller", "1.0", make=make_sdist)
    pasted = read(f"{FAILING_PASTE}\ncaller==1.0\nhub==1.0")
    versions, differences = near(pasted)
    assert (versions, "--with caller" in differences) == ({"hub": "1.0"}, True)
    assert "caller" not in near(pasted, may_build=lambda names: False)[0]
    assert "caller" in near(pasted, may_build=lambda names: names == ["caller"])[0]
    assert "caller" in versions_of(rebuilt(read("caller==1.0"), print))[0]


def sdist_that_needs_numpy(folder, name, version, source):
    """Make one whose build runs ``source``, and then gives a wheel that tells which NumPy it was built against."""
    root = Path("sources", f"{name}-{version}")
    for numpy in ("1.0", "2.0", "3.0"):
        wheel = make_wheel(root / numpy, name, version, f"print({numpy})").name
    backend = '[build-system]\nrequires = ["numpy"]\nbuild-backend = "ready"\nbackend-path = ["."]'
    write(root / "pyproject.toml", f'{backend}\n[project]\nname = "{name}"\nversion = "{version}"')
    copy = f"shutil.copy(numpy.__version__ + '/{wheel}', to)"
    write(root / "ready.py", f"import numpy, shutil\n{source}\ndef build_wheel(to, *_): {copy}; return {wheel!r}")
    with tarfile.open(Path(folder, f"{root.name}.tar.gz"), "w:gz") as archive:
        archive.add(root, root.name)
    return Path(archive.name)


def test_a_source_package_is_built_against_each_stacks_own_numpy(index):
    for version in ("1.0", "2.0", "3.0"):
        index.add("numpy", version)
    index.add("compiled", "1.0", make=sdist_that_needs_numpy)
    for version in ("2.0", "1.0"):
        stack = build(rebuilt(read(f"numpy=={version}\ncompiled==1.0"), print), print)
        assert call(stack.python, "-c", "import compiled").out.strip() == version

    index.add("unbuildable", "1.0", "raise OSError('no compiler')", make=sdist_that_needs_numpy)
    versions, differences = near(read("I have:\nnumpy==1.0\nunbuildable==1.0"), may_build=lambda names: True)
    assert (versions, "no compiler" in differences) == ({"numpy": "1.0"}, True)


@pytest.mark.parametrize(
    ("text", "numpy", "added"),
    [
        ("torch==1.13.1", "1.26.4", ("numpy<2",)),
        ("torch==1.13.1\nnumpy==2.0.0", "2.0.0", ()),
        ("torch==1.13.1\nlibrosa", "2.0.0", ()),
        ("I have these:\ntorch==1.13.1", "1.26.4", ("numpy<2",)),
    ],
)
def test_only_a_numpy_that_we_bring_is_capped_and_that_is_said(tools, text, numpy, added):
    tools.add("torch", "1.13.1")
    tools.add("librosa", "1.0", requires=["numpy"])
    found = locked(read(text), print)
    assert (versions_of(found)[0]["numpy"], found.lock.added) == (numpy, added)
