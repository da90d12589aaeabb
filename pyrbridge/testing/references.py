"""One test's reference: what it asked of R, what R answered, and the versions that answered."""

import json
import re
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from pyrbridge.errors import InputError
from pyrbridge.r.runtime.builds import current_platform
from pyrbridge.r.runtime.project import current_project
from pyrbridge.r.runtime.requirement import Requirement
from pyrbridge.storage.archive import atomic_write

_FORMAT = 1
_WIDTH = 100


@dataclass
class Reference:
    seed: int
    versions: dict[str, str] = field(default_factory=dict)
    steps: list[dict[str, Any]] = field(default_factory=list)

    @classmethod
    def read(cls, path: Path) -> "Reference":
        try:
            saved = json.loads(path.read_bytes())
            if saved.pop("format") <= _FORMAT:
                return cls(**saved)
        except (ValueError, KeyError, TypeError, AttributeError):
            raise InputError(f"{path} is damaged. Record it again with --r=record.") from None
        raise InputError(f"{path} was recorded by a later pyrbridge. Upgrade pyrbridge.")

    def write(self, path: Path) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        with atomic_write(path) as stream:
            text = _laid_out({"format": _FORMAT, **asdict(self)}, "") + "\n"
            stream.write(text.encode(errors="backslashreplace"))

    def unmet_pins(self) -> list[str]:
        """Where the project now asks for other versions than those that were recorded."""
        if (project := current_project()) is None:
            return []
        platform = current_platform()
        locked, pins = project.locked_versions(platform), project.pins(platform)
        names = [name for name in self.versions if Requirement(name).conda_name in locked]
        pins += [Requirement(n).exactly(locked[Requirement(n).conda_name]) for n in names]
        unmet = {
            need.name: f"{need.name} {self.versions[need.name]} where the project has {need}"
            for need in pins
            if need.name in self.versions and not need.accepts(self.versions[need.name])
        }
        r = locked.get("r-base", project.r)
        if r and "R" in self.versions and not re.match(rf"{re.escape(r)}\b", self.versions["R"]):
            unmet["R"] = f"R {self.versions['R']} where the project has R {r}"
        return list(unmet.values())


def _laid_out(value: Any, indent: str) -> str:
    """JSON with a line for each entry that does not fit on one, but vectors kept on theirs."""
    flat, inner = json.dumps(value, ensure_ascii=False, allow_nan=False), indent + "  "
    if len(indent + flat) <= _WIDTH:
        return flat
    if isinstance(value, dict):
        pairs = ((json.dumps(key, ensure_ascii=False), item) for key, item in value.items())
        lines = [f"{inner}{key}: {_laid_out(item, inner)}" for key, item in pairs]
        return "{\n" + ",\n".join(lines) + f"\n{indent}}}"
    if isinstance(value, list) and any(isinstance(item, dict) for item in value):
        lines = [inner + _laid_out(item, inner) for item in value]
        return "[\n" + ",\n".join(lines) + f"\n{indent}]"
    return flat
