"""Rewrites a saved input without what is private in it. Nothing that it names is run."""

from __future__ import annotations

import collections
import dataclasses
import re
from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

import numpy as np

from harness.common.errors import BadInput
from harness.common.formats.capture_objects import MODULE_PARTS, objects_of, pickled
from harness.common.formats.inert import Held, Inert
from harness.common.formats.lattice import Ragged
from harness.common.formats.opening import refusing_damage
from harness.common.formats.saved_lattice import SavedLattice
from harness.common.formats.tree import breadth_first, converted, walk
from harness.triage.bundle import disguises
from harness.triage.bundle.needs import Needs
from harness.triage.bundle.scrubbing import AUDIO_LOCATION_KEYS, HOST_KEYS, scrub, scrub_datum
from harness.triage.bundle.vocabulary import MadeUpVocabulary

TRANSCRIPTS, SPEAKERS, AUDIO = REMOVABLE = ("transcripts", "speakers", "audio")
UNREAD = "whatever the failing code does not read"
_TEXT = re.compile(r"(?i)(.*_)?(texts?|transcripts?|transcription|words?|tokens|symbol|sentences?|refs?|hyps?)(_.*)?")
_TOKEN_IDS = re.compile(r"(?i)(.*_)?(texts?|tokens?|targets?|labels?|symbols|ys?)(_ids|_pad|_padded|_in|_out)?")
_IDENTITY = re.compile(r"(?i)(.*_)?(speakers?|spks?|gender|age|(utt|spk)?ids?|utts?|keys?|session|names?)(_.*)?")
_PERSON = re.compile(r"(?i)(.*_)?(speakers?|spks?|gender|age|uttids?|spkids?)(_ids?)?")
_SOUND = re.compile(r"(?i)(.*_)?(audios?|wavs?|samples|waveforms?|speech|pcm)")
_DESCRIBES_LAYOUT = ("type", "storage_type")
_WEIGHTS = ("_parameters", "_buffers")


def parse_removed(values: Sequence[str]) -> tuple[str, ...]:
    """Read the values of ``--remove``, each of which may be a list with commas."""
    chosen = {part.strip() for value in values for part in value.split(",")}
    if unknown := chosen - set(REMOVABLE):
        raise BadInput(f"--remove {min(unknown)!r}: choose from {', '.join(REMOVABLE)}")
    return tuple(name for name in REMOVABLE if name in chosen)


class _Where(NamedTuple):
    key: str = ""
    """The nearest name that a value lies under."""
    in_cut: bool = False
    """In a cut or a list, where any string may be private."""


class Cleaner:
    """Removes paths and host names, and whatever else ``removed`` names.

    With ``UNREAD``, it deletes each entry and attribute whose name is in neither ``needs`` nor ``keep``.
    """

    def __init__(self, removed: Collection[str] = (), needs: Needs | None = None, keep: Collection[str] = ()) -> None:
        self.removed, self._keep = removed, keep
        self._needs = needs or Needs()
        self._read = needs.names if needs and UNREAD in removed else None
        self.kept: dict[str, list[str]] = collections.defaultdict(list)
        """The values that stay as they were, by the name that they lie under."""
        self._names: dict[str, str] = {}
        self._done: dict[int, tuple[Any, Any]] = {}
        self._vocabulary: MadeUpVocabulary | None = None
        self._objects: list[Any] = []
        self._held: list[Any] = []
        self._used_objects: set[int] = set()
        self._used_held: set[int] = set()

    def clean(self, tree: Any) -> Any:
        """Clean a tree of data. Its dicts, lists and records are changed in place."""
        for _ in walk(tree):  # refuses a tree too deep to recurse into
            pass
        return self._visit(tree, _Where())

    def clean_call(self, record: dict[str, Any]) -> dict[str, Any]:
        """Clean a saved call. A model's weights stay as they are."""
        call, stored = record["call"], record["objects"]
        for _ in walk(call):
            pass
        if stored:
            self._objects, self._held = objects_of(record), stored["held"]
            self._replace_vocabularies()
        names = dict(enumerate(self._needs.positional))
        call["args"] = [self._argument(value, names.get(index)) for index, value in enumerate(call["args"])]
        call["kwargs"] = {
            name: self._argument(value, name)
            for name, value in call["kwargs"].items()
            if self._is_read(name) or name in self._needs.parameters
        }
        if "callable" in call:
            call["callable"] = self._argument(call["callable"], None)
        record["notes"] = _notes_on(call, record["notes"])
        if stored:
            stored["pickle"] = pickled(
                [one if at in self._used_objects else None for at, one in enumerate(self._objects)]
            )
            stored["held"] = [one if at in self._used_held else None for at, one in enumerate(self._held)]
            stored["notes"] = _notes_on(stored["held"], stored["notes"])
        for owner, key in ((record, "failure"), (record.get("located") or {}, "detail")):
            if key in owner:  # a message may quote the data
                owner[key] = "" if self.removed else scrub(owner[key])
        record["environment"] = Cleaner().clean(record["environment"])
        return record

    def _replace_vocabularies(self) -> None:
        for _, node in breadth_first(self._objects) if TRANSCRIPTS in self.removed else ():
            if isinstance(node, Inert) and node.name.endswith(".SentencePieceProcessor"):
                # By its release, the state is the model's bytes, or holds them among its options.
                node.state = converted(node.state, lambda part: isinstance(part, bytes) and bool(part), self._made_up)
                self._done[id(node)] = node, node

    def _made_up(self, model: bytes) -> bytes:
        with refusing_damage():
            vocabulary = MadeUpVocabulary(model)
        self._vocabulary = self._vocabulary or vocabulary
        return vocabulary.serialized

    def _argument(self, value: Any, name: str | None) -> Any:
        return self._visit(value, _Where(name or "")) if name is None or self._is_read(name) else None

    def _is_read(self, name: object) -> bool:
        return self._read is None or name in self._read or name in self._keep

    def _visit(self, node: Any, where: _Where) -> Any:
        if isinstance(node, (str, bytes)):
            cleaned = self._string(node, where)
            return self._noted(node, where) if cleaned == node else cleaned
        if isinstance(node, (int, float)) and not isinstance(node, bool):
            return type(node)() if self._is_personal(where) else self._noted(node, where)
        if id(node) not in self._done:
            self._done[id(node)] = node, node  # it may hold itself
            self._done[id(node)] = node, self._rewritten(node, where)
        return self._done[id(node)][1]

    def _noted(self, value: Any, where: _Where, description: str = "") -> Any:
        description = description or (f"{len(value):,} bytes" if isinstance(value, bytes) else repr(value))
        if description not in self.kept[where.key]:
            self.kept[where.key].append(description)
        return value

    def _is_personal(self, where: _Where) -> bool:
        return (
            SPEAKERS in self.removed and bool(_PERSON.fullmatch(where.key)) and not where.key.startswith(("n_", "num"))
        )

    def _string(self, value: str | bytes, where: _Where) -> str | bytes:
        key, in_cut = where
        if isinstance(value, bytes):
            return bytes(len(value)) if AUDIO in self.removed and (in_cut or key in AUDIO_LOCATION_KEYS) else value
        if key.lower() in HOST_KEYS:
            return "HOST"
        if key in AUDIO_LOCATION_KEYS and in_cut:
            return "PATH"
        if key in self._keep:
            return scrub_datum(value)
        unknown = in_cut and key not in _DESCRIBES_LAYOUT and not _TEXT.fullmatch(key) and not _IDENTITY.fullmatch(key)
        if SPEAKERS in self.removed and (_IDENTITY.fullmatch(key) or unknown):
            return self._names.setdefault(value, f"id{len(self._names)}")
        if TRANSCRIPTS in self.removed and (_TEXT.fullmatch(key) or unknown):
            return self._vocabulary.text_like(value) if self._vocabulary else disguises.other_letters(value)
        return scrub_datum(value)

    def _rewritten(self, node: Any, where: _Where) -> Any:
        where = where._replace(in_cut=where.in_cut or where.key in ("cut", "cuts"))
        if isinstance(node, Held):
            self._used_held.add(node.index)
            self._held[node.index] = self._visit(self._held[node.index], where)
        elif isinstance(node, dict) and "harness_object" in node:
            if node["harness_object"] in range(len(self._objects)):
                self._used_objects.add(node["harness_object"])
                self._objects[node["harness_object"]] = self._visit(self._objects[node["harness_object"]], where)
        elif isinstance(node, dict):
            self._rewrite_dict(node, where)
        elif isinstance(node, list):
            node[:] = self._items(node, where)
        elif isinstance(node, tuple):
            return tuple(self._items(node, where))
        elif isinstance(node, Inert):
            self._rewrite_record(node, where)
        elif isinstance(node, SavedLattice):
            return self._lattice(node, where)
        elif isinstance(node, Ragged):
            return Ragged(node.splits, self._array(node.values, where))
        elif isinstance(node, np.ndarray):
            return self._array(node, where)
        return node

    def _rewrite_dict(self, node: dict[Any, Any], where: _Where) -> None:
        entries = list(node.items())
        node.clear()
        # The code goes through these without naming their entries.
        is_whole = where.key in MODULE_PARTS or where.key.endswith("_hooks") or where.key in self._keep
        is_custom = (
            self._read is not None and where.in_cut and where.key == "custom"
        )  # it may hold anything under any name
        for number, (name, value) in enumerate(entries):
            is_module_part = name in MODULE_PARTS or str(name).endswith("_hooks")
            if is_whole or is_module_part or (name in self._keep if is_custom else self._is_read(name)):
                is_text = isinstance(name, str)
                new_name = f"PATH{number}" if is_text and scrub(name) != name else name
                inherits = not is_text or where.key in _WEIGHTS or where.key in self._keep
                node[new_name] = self._visit(value, where if inherits else where._replace(key=name))

    def _items(self, items: Sequence[Any], where: _Where) -> list[Any]:
        """Clean a list. Strings in it are taken to be one for each utterance."""
        if self._has_token_ids(where) and items and all(type(item) is int for item in items):
            return list(disguises.other_tokens(np.array(items)).tolist())
        return [self._visit(item, where._replace(in_cut=where.in_cut or isinstance(item, str))) for item in items]

    def _has_token_ids(self, where: _Where) -> bool:
        return TRANSCRIPTS in self.removed and bool(_TOKEN_IDS.fullmatch(where.key)) and where.key not in self._keep

    def _array(self, array: np.ndarray, where: _Where) -> np.ndarray:
        key, kind = where.key, array.dtype.kind
        if array.dtype.names:
            raise BadInput(f"{key or 'it'} is an array of records, from which nothing private can be removed")
        if kind in "US":
            texts = [text.decode("latin1") if isinstance(text, bytes) else text for text in array.ravel().tolist()]
            cleaned = np.array([self._visit(text, where._replace(in_cut=array.ndim > 0)) for text in texts], str)
            return (np.char.encode(cleaned, "latin1") if kind == "S" else cleaned).reshape(array.shape)
        if key in _WEIGHTS:
            return self._noted(array, _Where("a model"), "its weights and buffers")
        if self._is_personal(where):
            return np.zeros_like(array)
        if kind in "iu" and self._has_token_ids(where):
            return disguises.other_tokens(array)
        is_features = kind == "f" and (array.ndim > 1 or array.size > 1000)
        is_sound = array.dtype == np.int16 or (kind in "iuf" and array.size > 100 and _SOUND.fullmatch(key))
        if AUDIO in self.removed and (is_features or is_sound) and key not in self._keep:
            return disguises.noise_like(array)
        return self._noted(array, where, np.array2string(array.ravel(), threshold=6, separator=", "))

    def _rewrite_record(self, record: Inert, where: _Where) -> None:
        if record.name.startswith("pathlib."):
            record.arguments = ("PATH",)
        elif record.name == "_codecs.encode":  # how torch's pickles spell bytes
            record.arguments = (self._visit(record.arguments[0].encode("latin1"), where).decode("latin1"), "latin1")
        elif record.name.endswith("multiarray._reconstruct"):  # an array of objects, strings or dates
            *layout, content = record.state
            is_blanked = self.removed and isinstance(content, bytes)
            record.state = (*layout, bytes(len(content)) if is_blanked else self._visit(content, where))
        elif record.name.startswith(("numpy.", "_k2.", "datetime.", "decimal.", "torch._utils.")):
            self._noted(record, where, f"a {record.name}")
        elif record.name == "builtins.getattr":  # a bound method brings its object
            record.arguments = (self._visit(record.arguments[0], where), *record.arguments[1:])
        else:
            where = where._replace(in_cut=where.in_cut or record.name.startswith("lhotse."))
            record.arguments = tuple(self._visit(argument, where) for argument in record.arguments)
            for part in ("state", "entries", "elements"):
                setattr(record, part, self._visit(getattr(record, part), where))

    def _lattice(self, saved: SavedLattice, where: _Where) -> SavedLattice:
        saved = dataclasses.replace(saved, keys=[self._visit(key, _Where("id")) for key in saved.keys])
        self._noted(saved, where, "a lattice's arcs and scores")
        if TRANSCRIPTS not in self.removed:
            return dataclasses.replace(saved, extras=self._visit(dict(saved.extras), _Where()))
        numbers = {name: value for name, value in saved.extras.items() if isinstance(value, (int, float))}
        return dataclasses.replace(disguises.ranked(saved), extras=self._visit(numbers, _Where()), symbols={})


def _notes_on(tree: Any, notes: dict[str, Any]) -> dict[str, Any]:
    """Keep the notes on what is still there. A note's path spells out the keys that lead to its value."""
    places = {"/".join(["", *map(str, place)]): node for place, node in walk(tree) if node is not None}
    lattices = tuple(f"{path}/" for path, node in places.items() if isinstance(node, SavedLattice))
    return {path: note for path, note in notes.items() if path in places or path.startswith(lattices)}
