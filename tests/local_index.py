"""A package index in a folder, which dates its small wheels and source packages."""

import tarfile
from pathlib import Path

from tests.support import make_wheel, write


def make_sdist(folder, name, version, source):
    """Its build backend hands over a ready wheel, so that it needs nothing from an index."""
    root = Path("sources", f"{name}-{version}")
    wheel = make_wheel(root, name, version, source).name
    write(root / "pyproject.toml", '[build-system]\nrequires = []\nbuild-backend = "ready"\nbackend-path = ["."]')
    write(root / "ready.py", f"import shutil\ndef build_wheel(to, *_): shutil.copy({wheel!r}, to); return {wheel!r}")
    with tarfile.open(Path(folder, f"{root.name}.tar.gz"), "w:gz") as archive:
        archive.add(root, root.name)
    return Path(archive.name)


class Index:
    def __init__(self):
        self.links = {}

    def add(self, name, version, source="", *, day=None, mark="", make=make_wheel, **options):
        Path("index", name).mkdir(parents=True, exist_ok=True)
        wheel = make(f"index/{name}", name.replace("-", "_"), version, source, **options)
        links = self.links.setdefault(name, [])
        uploaded = f"2020-01-{day or len(links) + 1:02}T12:00:00Z"
        links.append(f'<a href="{wheel.name}" data-upload-time="{uploaded}" {mark}>{wheel.name}</a>')
        write(wheel.with_name("index.html"), "\n".join(links))
        return wheel

    def line(self, *sources):
        for minor, source in enumerate(sources):
            self.add("thing", f"1.{minor}", source)
        return ("--package=thing", "--good=1.0", f"--bad=1.{len(sources) - 1}")
