"""Asks conda channels what they have, solves against them, and installs from them."""

from __future__ import annotations

import asyncio
import contextlib
import dataclasses
import datetime
import json
import os
import platform
import re
from collections.abc import Coroutine, Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar
from urllib.parse import unquote

from packaging import tags
from packaging.version import InvalidVersion, Version

from harness.common.errors import NotRun
from harness.common.packages import conda_name
from harness.common.redaction import redact
from harness.stacks.cache import CONDA_PACKAGES, cache_folder
from harness.stacks.conda.records import pins_of, record_of
from harness.stacks.conda.settings import CONDA_FORGE, CondaSettings, channel_name
from harness.stacks.resolving.index import File
from harness.stacks.resolving.lock import CondaPin
from harness.stacks.uv.command import OFFLINE, Unreachable

if TYPE_CHECKING:
    from rattler import Client, Gateway, MatchSpec, RepoDataRecord

_T = TypeVar("_T")
_SECONDS_TO_SOLVE = 300
_NETWORK_FAULT = re.compile(r"error sending request|HTTP status server|429|timed out|[Cc]onnect|dns error")
_PYTHON_ABI = re.compile(r"python_abi (3\.\d+)\S* \S*_cp\d+m?$|python >=(3\.\d+)[\w.]*,<3\.\d+\.0a0$")


def subdir() -> str:
    """Name this machine's platform as conda does."""
    return {"x86_64": "linux-64"}.get(platform.machine(), f"linux-{platform.machine()}")


def solve(
    channels: Sequence[str],
    specs: Sequence[str],
    *,
    prefer: Iterable[CondaPin] = (),
    as_of: str | None = None,
    cuda: str | None = None,
    as_pixi: bool = False,
) -> list[CondaPin]:
    """Find the packages that meet conda's ``specs``. ``cuda`` stands in for the driver's, as for another machine."""
    import rattler

    settings = CondaSettings.load()
    if as_pixi:
        settings = dataclasses.replace(settings, channel_priority="strict", add_pip_as_python_dependency=False)
    overrides = rattler.VirtualPackageOverrides.from_env()
    if cuda:
        overrides.cuda = rattler.Override.string(cuda)
    priority = str(settings.channel_priority).replace("True", "flexible").replace("False", "disabled")
    records = _run(
        rattler.solve(
            settings.urls_of(channels),
            [parsed_spec(_at_mirror(spec, settings)) for spec in specs],
            gateway=_gateway(settings),
            locked_packages=list(map(record_of, prefer)),
            virtual_packages=rattler.VirtualPackage.detect(overrides),
            timeout=datetime.timedelta(seconds=_SECONDS_TO_SOLVE),
            channel_priority=rattler.ChannelPriority[priority.title()],
            exclude_newer=datetime.datetime.fromisoformat(f"{as_of}T23:59:59+00:00") if as_of else None,
            timestamp_policy="allow-missing",
            channel_relations="disabled",  # a channel must not bring in one that the user has not agreed to
            add_pip_as_python_dependency=settings.add_pip_as_python_dependency,
        )
    )
    return pins_of(records)


def _at_mirror(spec: str, settings: CondaSettings) -> str:
    """Write the channel that a spec names, as in ``pytorch::torchaudio``, as its URL."""
    channel, _, rest = spec.rpartition("::")
    if not channel:
        return spec
    return f"{settings.urls_of([channel.removesuffix(f'/{subdir()}')])[0]}::{rest}"


def with_those_of(specs: Iterable[str], channels: Sequence[str]) -> list[str]:
    """Add the channels that the specs name. With no others, the channel is conda-forge."""
    named = [spec.rpartition("::")[0].removesuffix(f"/{subdir()}") for spec in specs if "::" in spec]
    return list(dict.fromkeys([*(channels or [CONDA_FORGE]), *named]))


def parsed_spec(spec: str) -> MatchSpec:
    """Read a spec as leniently as conda does."""
    from rattler import MatchSpec, exceptions

    try:
        return MatchSpec(spec)
    except exceptions.InvalidMatchSpecError as error:
        raise ValueError(f"{spec!r} is no conda package: {error}") from None


def package_of(spec: str) -> str:
    return re.split(r"[ =<>!~\[]", spec.rpartition("::")[2].strip())[0].lower()


def spec_of_file(url: str) -> str:
    """Write the spec that only the package at this URL meets."""
    name, version, build = re.sub(r"\.(conda|tar\.bz2)$", "", unquote(url.rpartition("/")[2])).rsplit("-", 2)
    return f"{name} =={version} {build}"


def find_files(hashes: Mapping[str, str | None]) -> list[CondaPin]:
    """Look up locked packages by their URLs, each in its channel or the user's mirror of that."""
    found = []
    for channel in dict.fromkeys(map(channel_of, hashes)):
        urls = [url for url in hashes if channel_of(url) == channel]
        offered = records_of([channel], {package_of(spec_of_file(url)) for url in urls})
        by_file = {(record.subdir, spec_of_file(record.url)): record for record in offered}
        by_file |= {(record.subdir, str(record.file_name)): record for record in offered}
        for url in urls:
            _, platform_name, file_name = unquote(url).rsplit("/", 2)
            record = by_file.get((platform_name, file_name)) or by_file.get((platform_name, spec_of_file(url)))
            if not record:
                raise NotRun(redact(f"could not install: {channel} has no {platform_name}/{file_name} for {subdir()}"))
            digests = [digest.hex() for digest in (record.sha256, record.md5) if digest]
            if record.file_name == file_name and digests and hashes[url] not in (None, *digests):
                raise NotRun(redact(f"could not install: {channel}'s {file_name} is not the file that was locked"))
            found.append(record)
    return pins_of(found)


def records_of(channels: Sequence[str], packages: Iterable[str]) -> list[RepoDataRecord]:
    """List every build that the channels have of these packages, which go by conda's names."""
    from rattler import Subdir

    settings = CondaSettings.load()
    platforms = [Subdir(subdir()), Subdir("noarch")]
    query = _gateway(settings).query(
        settings.urls_of(channels), platforms, list(packages), recursive=False, channel_relations="disabled"
    )
    return [record for source in _run(query) for record in source]


def channel_files(package: str, channels: Sequence[str]) -> list[File]:
    """List a package's builds as an index would list its wheels, each tagged with the Python that it is for."""
    files = []
    for record in records_of(channels, [conda_name(package)]):
        tag = tags.Tag("py3", "none", "any")
        for found in filter(None, map(_PYTHON_ABI.match, record.depends)):
            if record.subdir != "noarch":
                python = "cp" + (found[1] or found[2]).replace(".", "")
                tag = tags.Tag(python, python, f"linux_{platform.machine()}")
        uploaded = record.timestamp.isoformat() if record.timestamp else None
        with contextlib.suppress(InvalidVersion):  # such as 1.1.1w
            files.append(File(record.url, package, Version(str(record.version)), frozenset([tag]), uploaded))
    return files


def install(pins: Iterable[CondaPin], prefix: Path) -> None:
    """Make the prefix hold exactly these packages. Their post-link scripts run, as under conda."""
    import rattler

    records = {pin.package: record_of(pin) for pin in pins}
    _run(
        rattler.install(
            list(records.values()),
            prefix,
            cache_folder() / CONDA_PACKAGES,
            execute_link_scripts=True,
            show_progress=False,
            client=_client(CondaSettings.load()),
        )
    )


def channel_of(url: str) -> str:
    """Name the channel that a package's URL lies in."""
    return channel_name(url.rsplit("/", 2)[0])


def _gateway(settings: CondaSettings) -> Gateway:
    from rattler import Gateway, SourceConfig

    config = SourceConfig(cache_action="force-cache-only" if os.environ.get(OFFLINE) else "cache-or-fetch")
    return Gateway(cache_folder() / "conda-indexes", config, client=_client(settings))


def _client(settings: CondaSettings) -> Client:
    from rattler import Client, Config

    config = Config()
    for scheme in ("http", "https"):
        if proxy := settings.proxy_servers.get(scheme):
            config.set(f"proxy-config.{scheme}", json.dumps(proxy))
    if str(settings.ssl_verify).lower() in ("false", "no", "off", "0"):
        config.set("tls-no-verify", "true")
    elif os.path.isfile(certificates := os.path.expanduser(str(settings.ssl_verify))):
        os.environ["SSL_CERT_FILE"] = certificates  # rattler takes them from nowhere else
    return Client.from_config(config)


def _run(call: Coroutine[Any, Any, _T]) -> _T:
    """Wait for one of rattler's calls, and raise its failure as :class:`NotRun`."""
    from rattler import exceptions

    try:
        return asyncio.run(call)
    except (exceptions.GatewayError, exceptions.FetchRepoDataError) as error:
        raise Unreachable(f"could not download: {_explanation(error)}") from None
    except (exceptions.SolverError, exceptions.InvalidMatchSpecError, exceptions.InvalidChannelError) as error:
        raise NotRun(f"could not install: {_explanation(error)}") from None
    except (exceptions.InstallerError, exceptions.IoError) as error:
        if _NETWORK_FAULT.search(str(error)):
            raise Unreachable(f"could not download: {_explanation(error)}") from None
        raise NotRun(f"could not install: {_explanation(error)}") from None


def _explanation(error: Exception) -> str:
    """Put the solver's tree on one line, without its long lists of versions."""
    text = re.sub(r"[│├└─]", " ", str(error))
    text = re.sub(r"( \| \S+){3,}", " | ...", text)
    return redact(" ".join(text.split()))[:1500]
