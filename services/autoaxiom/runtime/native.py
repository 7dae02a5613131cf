"""Turning LLVM's text into machine code for this processor, with the LLVM that Numba brings."""

from __future__ import annotations

import weakref
from functools import cache

import llvmlite.binding as llvm


class Native:
    """One function. Its `address` can be called for as long as this object lives."""

    def __init__(self, source: str, name: str) -> None:
        target, processor, features = _host()
        # The text is already in its final form. Optimising doubles the wait, for code a tenth faster.
        machine = target.create_target_machine(cpu=processor, features=features, opt=0, jit=True)
        # A context keeps every constant that it has seen, so each function has its own.
        context = llvm.create_context()
        engine = llvm.create_mcjit_compiler(llvm.parse_assembly(source, context=context), machine)
        weakref.finalize(self, _dispose, engine, context).atexit = False
        engine.finalize_object()
        self.address: int = engine.get_function_address(name)


def _dispose(engine: llvm.ExecutionEngine, context: llvm.ContextRef) -> None:
    """In this order, which the garbage collector does not keep: the engine's module lives in the context."""
    engine.close()
    context.close()


def has_feature(name: str) -> bool:
    return f"+{name}" in _host()[2].split(",")


@cache
def _host() -> tuple[llvm.Target, str, str]:
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    target = llvm.Target.from_triple(llvm.get_process_triple())
    return target, llvm.get_host_cpu_name(), llvm.get_host_cpu_features().flatten()
