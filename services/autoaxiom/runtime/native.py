"""Turning LLVM's text into machine code for this processor, with the LLVM that Numba brings."""

from __future__ import annotations

from functools import cache, lru_cache

import llvmlite.binding as llvm

# A third of a search's programs are ones that it has compiled before. Each holds about 50 KB.
_KEPT = 128


class Native:
    """One function. Its `address` can be called for as long as this object lives."""

    def __init__(self, source: str, name: str) -> None:
        # An engine owns its machine. This one only loads, so it never builds the tables that compiling needs.
        loader = _host()[0].create_target_machine(jit=True)
        self._engine = llvm.create_mcjit_compiler(llvm.parse_assembly(""), loader)
        self._engine.add_object_file(llvm.ObjectFileRef.from_data(_object_code(source)))
        self._engine.finalize_object()
        self.address: int = self._engine.get_function_address(name)


compiled = lru_cache(_KEPT)(Native)


def _object_code(source: str) -> bytes:
    machine = _compiler()
    # A context keeps every constant that it has seen, so each function has its own.
    with llvm.create_context() as context, llvm.parse_assembly(source, context=context) as module:
        module.triple, module.data_layout = machine.triple, str(machine.target_data)
        code: bytes = machine.emit_object(module)
    return code


@cache
def _compiler() -> llvm.TargetMachine:
    """Its tables take half as long to build as a function does to compile, so all functions share it."""
    target, processor, features = _host()
    # The text is already in its final form. Optimising doubles the wait, for code a tenth faster.
    return target.create_target_machine(cpu=processor, features=features, opt=0, jit=True)


def has_feature(name: str) -> bool:
    return f"+{name}" in _host()[2].split(",")


@cache
def _host() -> tuple[llvm.Target, str, str]:
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    target = llvm.Target.from_triple(llvm.get_process_triple())
    return target, llvm.get_host_cpu_name(), llvm.get_host_cpu_features().flatten()
