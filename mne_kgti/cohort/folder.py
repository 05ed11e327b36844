"""The folder of one recording's outputs, and the record of what made them."""

import json
import os
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from ..core.files import write_files

RECORD = "mne-kgti.json"


def read_record(folder: Path) -> dict[str, Any] | None:
    """Return what made the outputs of a folder, or None if it is not ours."""
    with suppress(OSError, ValueError):
        record = json.loads((folder / RECORD).read_bytes())
        if isinstance(record, dict) and {"made_from", "outputs"} <= record.keys():
            return record
    return None


class OutputFolder:
    """A folder that is, or is to be, filled from one input with one set of settings.

    The record goes in before the outputs that it lists. So whatever a killed run
    leaves is known to be ours, and what is missing is known to be missing.
    """

    def __init__(self, path: Path, made_from: dict[str, Any], overwrite: bool) -> None:
        self.path, self.made_from, self.overwrite = path, made_from, overwrite
        self.record = read_record(path)
        self.obsolete: list[str] = []
        old = made_from if self.record is None else self.record["made_from"]
        # An option that a version did not have is as good as one that is not set.
        changed = [
            "the input data differ"
            if key == "data"
            else f"{key} was {old.get(key)!r} and is {made_from.get(key)!r}"
            for key in made_from | old
            if old.get(key) != made_from.get(key)
        ]
        if self.record is not None and changed:
            self._refuse(
                f"holds results that are out of date: {'; '.join(changed[:4])}"
            )
            self.obsolete = [Path(name).name for name in self.record["outputs"]]
            self.record = None

    @property
    def outputs(self) -> dict[str, Any]:
        """What the record says of each output that is up to date, by file name."""
        return {} if self.record is None else self.record["outputs"]

    def _refuse(self, reason: str) -> None:
        if not self.overwrite:
            raise FileExistsError(
                f"{self.path} {reason}. Choose another output folder, or ask to "
                "overwrite (--overwrite, or overwrite=True in Python)."
            )

    def has(self, name: str) -> bool:
        """Tell whether an output is there and up to date."""
        return name in self.outputs and (self.path / name).is_file()

    def claim(self, names: Iterable[str]) -> None:
        """Make sure that ``names`` can be written without losing anyone's file."""
        for name in [*names, *([RECORD] if self.record is None else [])]:
            if name not in self.outputs and (self.path / name).exists():
                self._refuse(f"already holds {name}")
        try:
            self.path.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise OSError(
                f"Cannot make the folder {self.path}: {error.strerror}. Choose another "
                "output folder."
            ) from error
        if not os.access(self.path, os.W_OK):
            raise PermissionError(
                f"{self.path} is read-only. Choose another output folder."
            )

    def distrust(self, name: str) -> None:
        """Have an output made again that is not what was written."""
        self._refuse(f"holds a {name} that was changed or damaged since it was written")
        self.obsolete.append(name)

    def fill(
        self, contents: Mapping[str, bytes], about: Mapping[str, Any], **notes: Any
    ) -> None:
        """Write what is missing of ``contents``, with what ``about`` says of each."""
        self.claim(contents)
        new = {
            name: content
            for name, content in contents.items()
            if not self.has(name) or name in self.obsolete
        }
        outputs = self.outputs | {name: about.get(name) for name in new}
        record = notes | dict(made_from=self.made_from, outputs=outputs)
        text = json.dumps(record, indent=1) + "\n"
        # Files that are not ours go first too, or the record would vouch for them.
        write_files(self.path, {RECORD: text.encode()} | new, [*self.obsolete, *new])
