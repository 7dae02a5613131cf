"""Marking functions as kernels. Numba takes a quarter of a second to import, so that waits for a call."""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property, update_wrapper
from typing import Any, TypeVar, cast

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function) -> Function:
    """Compile on first use, with IEEE arithmetic: no exceptions, and no `fastmath`."""
    return cast(Function, _Kernel(function, counting=True))


def borrowing_kernel(function: Function) -> Function:
    """A kernel that neither makes nor returns an array, and so need not count references to any.

    The counts are atomic, and cost a simulation step as much as its arithmetic does.
    """
    return cast(Function, _Kernel(function, counting=False))


class _Kernel:
    def __init__(self, function: Callable[..., Any], *, counting: bool) -> None:
        update_wrapper(self, function)
        self._function, self._counting = function, counting

    @cached_property
    def dispatcher(self) -> Any:
        from autoaxiom.runtime.dispatching import dispatcher_of

        return dispatcher_of(self._function, counting=self._counting)

    @property
    def _numba_type_(self) -> Any:
        """What Numba asks of a global that another kernel calls."""
        return self.dispatcher._numba_type_

    def __call__(self, *arguments: Any, **named: Any) -> Any:
        return self.dispatcher(*arguments, **named)
