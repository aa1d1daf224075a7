"""Rewrites a saved input without what is private in it. Nothing that it names is run."""

from __future__ import annotations

import dataclasses
import re
from collections.abc import Collection, Sequence
from typing import Any

import numpy as np

from harness.common.errors import BadInput
from harness.common.formats.inert import Inert
from harness.common.formats.lattice import Fsa, Ragged
from harness.common.formats.saved_lattice import SavedLattice
from harness.common.formats.tree import walk
from harness.triage.bundle import pickles
from harness.triage.bundle.scrubbing import AUDIO_LOCATION_KEYS, HOST_KEYS, scrub, scrub_datum

TRANSCRIPTS, SPEAKERS, AUDIO = REMOVABLE = ("transcripts", "speakers", "audio")
_TEXT = re.compile(r"(?i)(.*_)?(texts?|transcripts?|transcription|words?|tokens|symbol|sentences?|refs?|hyps?)(_.*)?")
_IDENTITY = re.compile(r"(?i)(.*_)?(speakers?|spks?|gender|age|(utt|spk)?ids?|utts?|keys?|session|names?)(_.*)?")
_SOUND = re.compile(r"(?i)(.*_)?(audios?|wavs?|samples|waveforms?|speech|pcm)")
_DESCRIBES_LAYOUT = ("type", "storage_type")
_PADDING = np.array([0.0, -23.025850929940457], np.float32)
_UNSPACED = re.compile("[\u3040-\u30ff\u3400-\u9fff]")


def parse_removed(values: Sequence[str]) -> tuple[str, ...]:
    """Read the values of ``--remove``, each of which may be a list with commas."""
    chosen = {part.strip() for value in values for part in value.split(",")}
    if unknown := chosen - set(REMOVABLE):
        raise BadInput(f"--remove {min(unknown)!r}: choose from {', '.join(REMOVABLE)}")
    return tuple(name for name in REMOVABLE if name in chosen)


class Cleaner:
    """Removes paths and host names, and whatever else ``removed`` names."""

    def __init__(self, removed: Collection[str] = ()) -> None:
        self._removed = removed
        self._names: dict[str, str] = {}
        self._done: dict[int, tuple[Any, Any]] = {}
        self._noise = np.random.default_rng()

    def clean(self, tree: Any) -> Any:
        """Clean a tree of data. Its dicts, lists and records are changed in place."""
        for _ in walk(tree):  # refuses a tree too deep to recurse into
            pass
        return self._visit(tree, "", in_cut=False)

    def clean_call(self, record: dict[str, Any]) -> dict[str, Any]:
        """Clean a saved call. Only its arguments hold the user's data, so a model's weights stay as they are."""
        record["call"] = self.clean(record["call"])
        if objects := record["objects"]:
            objects["pickle"] = np.frombuffer(pickles.rewrite(objects["pickle"].tobytes(), self.value), np.uint8)
            for index, held in enumerate(objects["held"]):
                if objects["notes"].get(f"/{index}", {}).get("grad") != "parameter":
                    objects["held"][index] = self.clean(held)
        for owner, key in ((record, "failure"), (record.get("located") or {}, "detail")):
            if key in owner:  # a message may quote the data
                owner[key] = "" if self._removed else scrub(owner[key])
        record["environment"] = Cleaner().clean(record["environment"])
        return record

    def value(self, value: Any, key: str, in_cut: bool) -> Any:
        """Clean a string or bytes, by the key that it is kept under. A cut or a list may hold anything."""
        if isinstance(value, bytes):
            return bytes(len(value)) if AUDIO in self._removed and (in_cut or key in AUDIO_LOCATION_KEYS) else value
        if key.lower() in HOST_KEYS:
            return "HOST"
        if key in AUDIO_LOCATION_KEYS and in_cut:
            return "PATH"
        unknown = in_cut and key not in _DESCRIBES_LAYOUT and not _TEXT.fullmatch(key) and not _IDENTITY.fullmatch(key)
        if SPEAKERS in self._removed and (_IDENTITY.fullmatch(key) or unknown):
            return self._names.setdefault(value, f"id{len(self._names)}")
        if TRANSCRIPTS in self._removed and (_TEXT.fullmatch(key) or unknown):
            return _nonsense_like(value)
        return scrub_datum(value)

    def _visit(self, node: Any, key: str, in_cut: bool) -> Any:
        if isinstance(node, (str, bytes)):
            return self.value(node, key, in_cut)
        if id(node) not in self._done:
            self._done[id(node)] = node, node  # it may hold itself
            self._done[id(node)] = node, self._rewritten(node, key, in_cut or key in ("cut", "cuts"))
        return self._done[id(node)][1]

    def _rewritten(self, node: Any, key: str, in_cut: bool) -> Any:
        if isinstance(node, dict) and "harness_object" not in node:
            self._rewrite_dict(node, key, in_cut)
        elif isinstance(node, list):
            node[:] = self._items(node, key, in_cut)
        elif isinstance(node, tuple):
            return tuple(self._items(node, key, in_cut))
        elif isinstance(node, Inert):
            self._rewrite_record(node, key, in_cut or node.name.startswith("lhotse."))
        elif isinstance(node, SavedLattice):
            return self._lattice(node)
        elif isinstance(node, np.ndarray):
            return self._array(node, key)
        return node

    def _rewrite_dict(self, node: dict[Any, Any], key: str, in_cut: bool) -> None:
        entries = list(node.items())
        node.clear()
        for number, (name, value) in enumerate(entries):
            is_text = isinstance(name, str)
            new_name = f"PATH{number}" if is_text and scrub(name) != name else name
            node[new_name] = self._visit(value, name if is_text else key, in_cut)

    def _items(self, items: Sequence[Any], key: str, in_cut: bool) -> list[Any]:
        """Clean a list. Strings in it are taken to be one for each utterance, unless they are a call's arguments."""
        return [self._visit(item, key, in_cut or (isinstance(item, str) and key != "args")) for item in items]

    def _array(self, array: np.ndarray, key: str) -> np.ndarray:
        if array.dtype.names:
            raise BadInput(f"{key or 'it'} is an array of records, from which nothing private can be removed")
        if array.dtype.kind in "US":
            texts = [text.decode("latin1") if isinstance(text, bytes) else text for text in array.ravel().tolist()]
            cleaned = np.array([self.value(text, key, in_cut=array.ndim > 0) for text in texts], str)
            return (np.char.encode(cleaned, "latin1") if array.dtype.kind == "S" else cleaned).reshape(array.shape)
        is_features = array.dtype.kind == "f" and (array.ndim > 1 or array.size > 1000)
        is_sound = array.dtype == np.int16 or (array.dtype.kind in "iuf" and array.size > 100 and _SOUND.fullmatch(key))
        return self._noise_like(array) if AUDIO in self._removed and (is_features or is_sound) else array

    def _rewrite_record(self, record: Inert, key: str, in_cut: bool) -> None:
        if record.name.startswith("pathlib."):
            record.arguments = ("PATH",)
        elif record.name == "_codecs.encode":  # how torch's pickles spell bytes
            cleaned = self.value(record.arguments[0].encode("latin1"), key, in_cut)
            record.arguments = (cleaned.decode("latin1"), "latin1")
        elif not record.name.startswith(("numpy.", "torch.", "_k2.")):
            for part in ("arguments", "state", "entries", "elements"):
                setattr(record, part, self._visit(getattr(record, part), key, in_cut))

    def _noise_like(self, array: np.ndarray) -> np.ndarray:
        """Make noise of the same mean and spread. Padding, NaNs and infinities stay, since they may be the cause."""
        signal = np.isfinite(array) & ~np.isin(array, _PADDING)
        noise, values = array.copy(order="K"), array[signal].astype(np.float64)
        if values.size:
            noise[signal] = self._noise.normal(values.mean(), values.std(), values.size)
        return noise

    def _lattice(self, saved: SavedLattice) -> SavedLattice:
        saved = dataclasses.replace(saved, keys=[self.value(key, "id", in_cut=False) for key in saved.keys])
        if TRANSCRIPTS not in self._removed:
            return dataclasses.replace(saved, extras=self._visit(dict(saved.extras), "", False))
        # A public vocabulary would turn labels back into words. Their ranks keep the order of arcs.
        columns = {"labels": [fsa.labels for fsa in saved.fsas]}
        for name in saved.attribute_names:
            columns[name] = [_flat(fsa.attributes[name]) for fsa in saved.fsas]
        known = {name: np.unique(np.concatenate([[0], *parts])) for name, parts in columns.items()}

        def ranked(name: str, values: Any) -> Any:
            if isinstance(values, Ragged):
                return Ragged(values.splits, ranked(name, values.values))
            if values.dtype.kind != "i":
                return values
            ranks = np.searchsorted(known[name], values) - np.searchsorted(known[name], 0)
            return np.where(values > 0, ranks, values).astype(values.dtype)

        def renamed(fsa: Fsa) -> Fsa:
            attributes = {name: ranked(name, values) for name, values in fsa.attributes.items()}
            return dataclasses.replace(fsa, labels=ranked("labels", fsa.labels), attributes=attributes)

        extras = {name: value for name, value in saved.extras.items() if isinstance(value, (int, float))}
        return dataclasses.replace(saved.with_fsas(list(map(renamed, saved.fsas))), extras=extras, symbols={})


def _flat(values: Any) -> Any:
    return values.values if isinstance(values, Ragged) else values


def _nonsense_like(text: str) -> str:
    """Make as many words, each as long, so that the number of tokens stays near what it was."""

    def letter(index: int, old: str) -> str:
        letters = "\u4e00\u4e8c" if _UNSPACED.match(old) else "ABCDE"
        return old if old.isspace() else letters[index % len(letters)]

    return "".join(letter(index, old) for index, old in enumerate(text))
