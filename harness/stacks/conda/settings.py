"""Reads the user's ``.condarc`` files and ``CONDA_*`` variables, which rattler does not read by itself."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

import msgspec

from harness.common.errors import BadInput
from harness.common.formats.text import read_text
from harness.common.redaction import remember_urls

CONDA_FORGE = "conda-forge"
_DEFAULTS = ("main", "r")
_LISTS = ("channels", "default_channels")
_SCALARS = ("channel_alias", "channel_priority", "ssl_verify", "add_pip_as_python_dependency")


@dataclass(frozen=True)
class CondaSettings:
    channels: list[str] = field(default_factory=list)
    default_channels: list[str] = field(default_factory=list)
    channel_alias: str = ""
    custom_channels: dict[str, str] = field(default_factory=dict)
    custom_multichannels: dict[str, list[str]] = field(default_factory=dict)
    mirrored_channels: dict[str, list[str]] = field(default_factory=dict)
    channel_priority: Literal["strict", "flexible", "disabled"] | bool = "flexible"
    add_pip_as_python_dependency: bool = True
    proxy_servers: dict[str, str] = field(default_factory=dict)
    ssl_verify: bool | str = True

    @classmethod
    def load(cls) -> CondaSettings:
        """Merge them as conda does: a later source wins, and its list goes in front of the earlier ones."""
        merged: dict[str, Any] = {}
        for source in (*map(_parse, _files()), _from_variables()):
            for key, value in source.items():
                if isinstance(value, list) and isinstance(merged.get(key), list):
                    merged[key] = value + merged[key]
                elif isinstance(value, dict) and isinstance(merged.get(key), dict):
                    merged[key] = merged[key] | value
                elif value is not None:
                    merged[key] = value
        try:
            return msgspec.convert(merged, cls, strict=False)
        except msgspec.ValidationError as error:
            raise BadInput(f"conda's settings cannot be read: {error}") from None

    def urls_of(self, channels: Iterable[str]) -> list[str]:
        """Give the URLs of these channels, at the user's mirrors where they have any."""
        urls = [os.path.expandvars(url).rstrip("/") for channel in channels for url in self._urls(channel)]
        remember_urls(urls)
        return list(dict.fromkeys(urls))

    def _urls(self, channel: str) -> list[str]:
        name = channel_name(channel)
        if name in self.custom_multichannels:
            return self.urls_of(member for member in self.custom_multichannels[name] if member != name)
        if name == "defaults":
            return self.urls_of(self.default_channels or _DEFAULTS)
        if mirrors := self.mirrored_channels.get(name):
            return mirrors[:1]
        if name.startswith((".", "/", "~")):
            return [Path(name).expanduser().resolve().as_uri()]
        if "://" in name:
            return [name]
        server = self.custom_channels.get(name.partition("/")[0], self.channel_alias or _public_server())
        return [f"{server.rstrip('/')}/{name}"]


def channel_name(channel: str) -> str:
    """Give the short name of a public channel's URL, and leave any other channel as it is."""
    return channel.rstrip("/").removeprefix(_public_server())


def _public_server() -> str:
    from rattler import Channel

    return str(Channel(CONDA_FORGE).base_url).removesuffix(f"{CONDA_FORGE}/")


def _from_variables() -> dict[str, Any]:
    found: dict[str, Any] = {}
    for key in (*_LISTS, *_SCALARS):
        if value := os.environ.get(f"CONDA_{key.upper()}"):
            found[key] = value
            if key in _LISTS:
                found[key] = [item.strip() for item in value.split(",")]
    return found


def _files() -> Iterator[Path]:
    home, folders = Path.home(), ["/etc/conda", "/var/lib/conda"]
    if conda := os.environ.get("CONDA_EXE"):
        folders.append(str(Path(conda).parent.parent))
    folders += [os.environ.get("CONDA_ROOT", ""), os.environ.get("MAMBA_ROOT_PREFIX", "")]
    folders += [f"{os.environ.get('XDG_CONFIG_HOME') or home / '.config'}/conda", f"{home}/.conda"]
    files = []
    for folder in map(Path, filter(None, folders)):
        files += [folder / ".condarc", folder / "condarc", *sorted(folder.glob("condarc.d/*.y*ml"))]
    files += [home / ".condarc", home / ".mambarc", Path(os.environ.get("CONDA_PREFIX") or os.devnull, ".condarc")]
    files.append(Path(os.environ.get("CONDARC") or os.devnull).expanduser())
    return filter(Path.is_file, files)


def _parse(path: Path) -> dict[str, Any]:
    import yaml  # few commands need it

    try:
        return dict(yaml.safe_load(read_text(path)) or {})
    except (yaml.YAMLError, TypeError, ValueError) as error:
        raise BadInput(f"{path}: conda's settings cannot be read: {' '.join(str(error).split())}") from None
