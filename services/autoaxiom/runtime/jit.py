"""Compiling kernels with Numba, and keeping them between processes."""

from __future__ import annotations

import hashlib
import re
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., Any])

_ROOT = Path(__file__).parents[2]
_IMPORT = re.compile(r"^from (autoaxiom[\w.]*) import", re.MULTILINE)


def kernel(function: Function) -> Function:
    """Compile on first use, with IEEE arithmetic: no exceptions, and no `fastmath`."""
    return _compiled(function, counting=True)


def borrowing_kernel(function: Function) -> Function:
    """A kernel that neither makes nor returns an array, and so need not count references to any.

    The counts are atomic, and cost a simulation step as much as its arithmetic does.
    """
    return _compiled(function, counting=False)


def _compiled(function: Function, *, counting: bool) -> Function:
    dispatcher = numba.njit(cache=True, nogil=True, error_model="numpy", _nrt=counting)(function)
    if not numba.config.DISABLE_JIT:
        # Numba's own stamp covers one file, so it would miss an edit to a callee in another.
        dispatcher._cache._cache_file._source_stamp = source_key(Path(function.__code__.co_filename))
    return cast(Function, dispatcher)


@cache
def source_key(file: Path) -> str:
    """A hash of a file and of every module of ours that it imports names from."""
    source = file.read_text(encoding="utf-8")
    imported = (_ROOT / f"{module.replace('.', '/')}.py" for module in _IMPORT.findall(source))
    keys = [source_key(path) for path in imported if path.exists()]
    return hashlib.sha256("".join([source, *keys]).encode()).hexdigest()
