"""Source packages: a user's folder or archive, or one from a repository laid out like CRAN."""

import gzip
import hashlib
import os
import re
import shutil
import tarfile
import tempfile
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from pyrbridge.errors import InputError
from pyrbridge.r.runtime import tasks
from pyrbridge.r.runtime.inventory import read_dcf
from pyrbridge.r.runtime.requirement import Requirement, version_key

_CRAN = "https://cloud.r-project.org"
# Left in a source folder by version control or an earlier build.
_LEFTOVERS = (".git", ".Rproj.user", "*.o", "*.so", "*.dll")


@dataclass(frozen=True)
class Source:
    path: Path
    fields: dict[str, str]
    """Its DESCRIPTION."""
    sha256: str
    compiled: bool
    from_repository: bool = False

    @property
    def name(self) -> str:
        return self.fields["Package"]

    @property
    def version(self) -> str:
        return self.fields["Version"]

    @property
    def needs(self) -> list[Requirement]:
        """What must be installed first. R itself is checked by `R CMD INSTALL`."""
        listed = ",".join(
            self.fields.get(field, "") for field in ("Depends", "Imports", "LinkingTo")
        )
        entries = (re.sub(r"[\s()]", "", entry) for entry in listed.split(","))
        return [Requirement.parse(e) for e in entries if e and not re.match(r"R($|[<>=])", e)]

    def copy_to(self, folder: Path) -> Path:
        """Building leaves files behind, so it is never done in the user's folder."""
        if self.path.is_dir():
            ignore = shutil.ignore_patterns(*_LEFTOVERS)
            return Path(shutil.copytree(self.path, folder / self.name, ignore=ignore))
        return Path(shutil.copyfile(self.path, folder / f"{self.name}_{self.version}.tar.gz"))


def is_repository(path: Path) -> bool:
    return (path / "src" / "contrib").is_dir()


def read_source(path: Path, from_repository: bool = False) -> Source:
    if not path.exists():
        raise InputError(f"Cannot read {path}: there is no such file or folder. Check the path.")
    try:
        description, sha256, compiled = (_read_folder if path.is_dir() else _read_archive)(path)
    except (OSError, EOFError, KeyError, tarfile.TarError):
        description, sha256, compiled = b"", "", False
    fields = next(read_dcf(description), {})
    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9.]+", fields.get("Package", "")) or not re.fullmatch(
        r"[\d.-]+", fields.get("Version", "")
    ):
        raise InputError(f"{path} is not an R package. Give its folder or its .tar.gz file.")
    return Source(path, fields, sha256, compiled, from_repository)


def _read_folder(path: Path) -> tuple[bytes, str, bool]:
    description = (path / "DESCRIPTION").read_bytes()
    digest, ignore = hashlib.sha256(), shutil.ignore_patterns(*_LEFTOVERS)
    for parent, folders, files in os.walk(path):
        folders[:] = sorted(set(folders) - ignore(parent, folders))
        for file in (Path(parent, name) for name in sorted(set(files) - ignore(parent, files))):
            digest.update(file.relative_to(path).as_posix().encode() + b"\0" + file.read_bytes())
    return description, digest.hexdigest(), (path / "src").is_dir()


def _read_archive(path: Path) -> tuple[bytes, str, bool]:
    with tarfile.open(path) as archive:
        members = {Path(member.name).parts[1:]: member for member in archive}
        description = archive.extractfile(members["DESCRIPTION",])
        content = description.read() if description else b""
    compiled = any(parts[:1] == ("src",) for parts in members)
    return content, hashlib.sha256(path.read_bytes()).hexdigest(), compiled


class Repository:
    """CRAN, `PYRBRIDGE_CRAN`, or the given folder. Downloads go in `scratch`."""

    def __init__(self, scratch: Path, folder: Path | None = None) -> None:
        url = os.environ.get("PYRBRIDGE_CRAN") or _CRAN
        if folder or "://" not in url:
            url = Path(folder or url).expanduser().absolute().as_uri()
        self.given = folder is not None
        self.title = "CRAN" if url == _CRAN else str(folder or "the repository in PYRBRIDGE_CRAN")
        self._contrib = f"{url.rstrip('/')}/src/contrib"
        self._scratch = scratch

    @cached_property
    def index(self) -> dict[str, list[dict[str, str]]]:
        """The entries of each package, newest first."""
        file = Path(tempfile.mkdtemp(dir=self._scratch), "PACKAGES")
        url = tasks.first_found([f"{self._contrib}/PACKAGES{end}" for end in (".gz", "")], file)
        if url is None:
            raise tasks.FetchError(f"There is no src/contrib/PACKAGES in {self.title}.")
        content = file.read_bytes()
        entries = read_dcf(gzip.decompress(content) if content[:2] == b"\x1f\x8b" else content)
        index: dict[str, list[dict[str, str]]] = {}
        # An entry with a Path is meant for another version of R.
        listed = (e for e in entries if {"Package", "Version"} <= e.keys() and "Path" not in e)
        for entry in sorted(listed, key=lambda e: version_key(e["Version"]), reverse=True):
            index.setdefault(entry["Package"], []).append(entry)
        return index

    def fetch(self, need: Requirement, sha256: str | None = None) -> Source | None:
        """The newest listed version that will do, or an exact one from the archive."""
        entries = [e for e in self.index.get(need.name, []) if need.accepts(e["Version"])]
        if entries:
            files = [entries[0].get("File") or f"{need.name}_{entries[0]['Version']}.tar.gz"]
        else:
            exact = [version for sign, version in need.limits if sign == "=="]
            # conda writes 1.9-1 as 1.9_1, and people write 1.9.1.
            spellings = [s for v in exact for s in (v, re.sub(r"[._](?=\d+$)", "-", v))]
            files = [f"Archive/{need.name}/{need.name}_{s}.tar.gz" for s in spellings]
        target = Path(tempfile.mkdtemp(dir=self._scratch), f"{need.name}.tar.gz")
        urls = [f"{self._contrib}/{file}" for file in files]
        if not urls or not tasks.first_found(urls, target, sha256):
            return None
        if entries and (listed := entries[0].get("MD5sum")):
            found = hashlib.md5(target.read_bytes(), usedforsecurity=False).hexdigest()
            if found != listed:
                raise tasks.FetchError(f"{files[0]} does not have the checksum that is listed.")
        return read_source(target, from_repository=True)
