"""Reads the default environment of pixi's manifest or lock."""

from __future__ import annotations

from collections.abc import Iterator

from harness.stacks.conda.channels import subdir
from harness.stacks.files.conda import add_file, add_spec
from harness.stacks.files.contents import Contents, Table


def add_pixi(contents: Contents, manifest: Table) -> None:
    contents.is_for_pixi = True
    workspace = manifest.get("workspace") or manifest["project"]
    if subdir() not in workspace.get("platforms", [subdir()]):
        raise ValueError(f"its platforms do not include {subdir()}")
    for table in (workspace, *_tables_in_force(manifest)):
        for channel in table.get("channels", ()):
            contents.channels.append(channel["channel"] if isinstance(channel, dict) else channel)
        options = table.get("pypi-options", {})
        contents.add_indexes(filter(None, [options.get("index-url"), *options.get("extra-index-urls", ())]))
        contents.sources += [f"--find-links={contents.url_in(link)}" for link in options.get("find-links", ())]
        contents.variables |= table.get("activation", {}).get("env", {})
        if cuda := table.get("system-requirements", {}).get("cuda"):
            contents.variables["CONDA_OVERRIDE_CUDA"] = str(cuda)
    for feature in _features(manifest):
        for name, wanted in _merged(feature, "dependencies").items():
            add_spec(contents, _conda_spec(name, wanted))
        for name, wanted in _merged(feature, "pypi-dependencies").items():
            _add_wheel(contents, name, wanted)


def _features(manifest: Table) -> list[Table]:
    environment = manifest.get("environments", {}).get("default", {})
    if isinstance(environment, list):
        environment = {"features": environment}
    features = [manifest["feature"][name] for name in environment.get("features", ())]
    if environment.get("no-default-feature"):
        return features
    return [*features, manifest]


def _with_targets(feature: Table) -> list[Table]:
    targets = feature.get("target", {})
    return [feature, *(targets[name] for name in ("unix", "linux", subdir()) if name in targets)]


def _tables_in_force(manifest: Table) -> Iterator[Table]:
    for feature in _features(manifest):
        yield from _with_targets(feature)


def _merged(feature: Table, key: str) -> Table:
    """Join a feature's packages with those for this platform, which win."""
    return {name: wanted for table in _with_targets(feature) for name, wanted in table.get(key, {}).items()}


def _conda_spec(name: str, wanted: str | Table) -> str:
    if isinstance(wanted, str):
        return f"{name} {wanted}"
    if unknown := wanted.keys() - {"version", "build", "channel"}:
        raise ValueError(f"{name} is chosen by {min(unknown)}, which only pixi reads; pass its pixi.lock")
    spec = f"{name} {wanted.get('version', '*')} {wanted.get('build', '')}".strip()
    if channel := wanted.get("channel"):
        return f"{channel}::{spec}"
    return spec


def _add_wheel(contents: Contents, name: str, wanted: str | Table) -> None:
    table: Table = {"version": wanted} if isinstance(wanted, str) else wanted
    if extras := table.get("extras"):
        name += f"[{','.join(extras)}]"
    if url := contents.url_in(table):
        contents.add(f"{name} @ {url}")
    elif table.get("version", "*") == "*":
        contents.add(name, index=table.get("index"))
    else:
        contents.add(name + table["version"], index=table.get("index"))


def add_pixi_lock(contents: Contents, document: Table) -> None:
    contents.is_lock = True
    environment = document["environments"]["default"]
    if subdir() not in environment["packages"]:
        raise ValueError(f"it locks nothing for {subdir()}")
    contents.add_indexes(environment.get("indexes", ()))
    details = {_place(entry): entry for entry in document["packages"]}
    for listed in environment["packages"][subdir()]:
        place = _place(listed)
        entry = details[place]
        if "conda" in listed:
            add_file(contents, place, entry.get("sha256") or entry.get("md5"))
        elif place.startswith("git+"):  # with ?rev=BRANCH#COMMIT
            contents.add(f"{entry['name']} @ {place.partition('?')[0].partition('#')[0]}@{place.rpartition('#')[2]}")
        elif place.startswith("direct+") or "://" not in place:
            contents.add(f"{entry['name']} @ {contents.location(place.removeprefix('direct+'))}")
        else:
            contents.add(f"{entry['name']}=={entry['version']}")


def _place(entry: Table) -> str:
    return str(entry.get("conda") or entry.get("pypi") or entry.get("url") or entry["path"])
