"""Compiling kernels with Numba, and keeping them between processes."""

from __future__ import annotations

import hashlib
import os
import re
import tempfile
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import numba
from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys

_ROOT = Path(__file__).parents[2]
_IMPORT = re.compile(r"^from (autoaxiom[\w.]*) import", re.MULTILINE)


def dispatcher_of(function: Callable[..., Any], *, counting: bool) -> Any:
    dispatcher = numba.njit(nogil=True, error_model="numpy", _nrt=counting)(function)
    if not numba.config.DISABLE_JIT and (kept := _cache_for(function)):
        # Numba's own stamp covers one file, so it would miss an edit to a callee in another.
        # This file holds the compiler's options.
        files = Path(function.__code__.co_filename), Path(__file__)
        kept._cache_file._source_stamp = "".join(map(source_key, files))
        dispatcher._cache = kept
    return dispatcher


class _KernelCache(FunctionCache):  # type: ignore[misc]
    def load_overload(self, signature: Any, context: Any) -> Any:
        """Numba would first load its whole compiler and SciPy, which takes half a second. Code that is
        already compiled needs only the runtime that counts references."""
        rtsys.initialize(context)
        with self._guard_against_spurious_io_errors():
            return self._load_overload(signature, context)

    def save_overload(self, signature: Any, compiled: Any) -> None:
        """On a full disk the kernel still runs, and the next process compiles it again."""
        with suppress(OSError):
            super().save_overload(signature, compiled)


def _cache_for(function: Callable[..., Any]) -> _KernelCache | None:
    """Numba tries NUMBA_CACHE_DIR, the package and the home. Where all are read-only, a temporary folder
    serves. With None, each process compiles its own kernels."""
    with suppress(RuntimeError):
        return _KernelCache(function)
    with suppress(RuntimeError, OSError):
        numba.config.CACHE_DIR = _private_folder()
        return _KernelCache(function)
    return None


def _private_folder() -> str:
    """Loading a kernel runs it, so no other user may be able to put one there."""
    folder = Path(tempfile.gettempdir(), f"autoaxiom-kernels-{os.getuid()}")
    folder.mkdir(mode=0o700, exist_ok=True)
    status = folder.lstat()
    if status.st_uid != os.getuid() or status.st_mode & 0o077:
        raise PermissionError(f"{folder} is not private")
    return str(folder)


@cache
def source_key(file: Path) -> str:
    """A hash of a file and of every module of ours that it imports names from."""
    source = file.read_text(encoding="utf-8")
    imported = (_ROOT / f"{module.replace('.', '/')}.py" for module in _IMPORT.findall(source))
    keys = [source_key(path) for path in imported if path.exists()]
    return hashlib.sha256("".join([source, *keys]).encode()).hexdigest()
