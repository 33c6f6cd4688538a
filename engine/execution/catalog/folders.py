"""Finds the modules in the task folders, and makes Python import them from their current text."""

import importlib
import os
import sys
from collections.abc import Iterator, Sequence
from importlib.machinery import EXTENSION_SUFFIXES, ExtensionFileLoader, FileFinder, PathFinder, SourceFileLoader
from importlib.util import decode_source
from pathlib import Path
from types import CodeType

_OWN_PACKAGES = ("config", "engine", "frontend", "schedules")
_opened: set[tuple[str, ...]] = set()  # by their parts, which compare far quicker than paths do
# By file: the text that was imported. An import takes what it finds here in place of the file.
texts: dict[str, str] = {}


def modules_in(folder: Path, prefix: str = "", above: frozenset[int] = frozenset()) -> Iterator[tuple[str, str]]:
    """The name and the file of each module, a package before its members."""
    try:
        inode = folder.stat().st_ino
        entries = sorted(os.scandir(folder), key=lambda entry: (entry.name != "__init__.py", entry.name))
    except OSError:
        return
    if inode in above or any(entry.name == "pyvenv.cfg" for entry in entries):  # a link loop, or a virtualenv
        return
    for entry in entries:
        if entry.name == "__init__.py" and prefix:
            yield prefix[:-1], entry.path
        elif entry.name.startswith((".", "__")):
            continue
        elif entry.name.endswith(".py"):
            yield prefix + entry.name.removesuffix(".py"), entry.path
        elif "." not in entry.name and os.path.isdir(entry):
            yield from modules_in(Path(entry.path), f"{prefix}{entry.name}.", above | {inode})


def stamp(path: str) -> tuple[int, ...]:
    """Changes whenever the file does."""
    try:
        status = os.stat(path)
    except OSError:
        return ()
    return status.st_mtime_ns, status.st_ctime_ns, status.st_size, status.st_ino


def open_for_import(folders: Sequence[Path]) -> None:
    """Put the folders last on the path, where they can shadow nothing, in place of those opened before."""
    if _finder not in sys.path_hooks:
        sys.path_hooks.insert(0, _finder)
    sys.path[:] = [entry for entry in sys.path if Path(entry).parts not in _opened] + list(map(str, folders))
    _opened.update(folder.parts for folder in folders)
    for entry in [entry for entry in sys.path_importer_cache if _is_opened(entry)]:
        del sys.path_importer_cache[entry]
    importlib.invalidate_caches()


def clash(top_name: str) -> str | None:
    """What else goes by the name of this top-level module or package."""
    if top_name in _OWN_PACKAGES:
        return "a package of Tickwork"
    if top_name in sys.stdlib_module_names:
        return "a module of Python"
    found = PathFinder.find_spec(top_name, [entry for entry in sys.path if not _is_opened(entry)])
    file = found.origin if found else getattr(sys.modules.get(top_name), "__file__", None)
    if found and not file:
        # Any folder passes for a namespace package, so only an installed one counts.
        file = next((path for path in found.submodule_search_locations or () if "site-packages" in path), None)
    return f"the installed module {file}" if file and not _is_opened(file) else None


def _is_opened(path: str) -> bool:
    """Whether the path is in a task folder, and not in a virtualenv that happens to be there."""
    full = Path(os.path.abspath(path)).parts
    return any(full[: len(top)] == top and "site-packages" not in full[len(top) :] for top in _opened)


class _SourceLoader(SourceFileLoader):
    """Ignores .pyc files, which pass for current after an edit that keeps the size within the same second."""

    def get_code(self, fullname: str) -> CodeType:
        if self.path not in texts:
            texts[self.path] = decode_source(self.get_data(self.path))
        return self.source_to_code(texts[self.path], self.path)


def _finder(path: str) -> FileFinder:
    if not _is_opened(path) or not os.path.isdir(path):
        raise ImportError(path)
    return FileFinder(path, (ExtensionFileLoader, EXTENSION_SUFFIXES), (_SourceLoader, [".py"]))
