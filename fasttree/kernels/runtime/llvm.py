"""Has LLVM turn bitcode into an object file, and load an object file that no linker has linked."""

from collections.abc import Callable
from typing import Any

import llvmlite.binding as llvm

from fasttree.kernels.runtime.processors import IS_X86, LEVELS, Level

llvm.initialize_native_target()
llvm.initialize_native_asmprinter()

_ENGINES: list[Any] = []  # Code is unloaded with its engine.


def object_code(bitcode: bytes, level: Level, for_linker: bool) -> bytes:
    """Optimises a module, and returns it as an object file for a linker or for `load`.

    No fast-math is allowed, so every level rounds alike.
    """
    if IS_X86:  # LLVM would turn the steps of a branch-free search back into branches.
        llvm.set_option("", "-x86-cmov-converter=false")
    module, machine = llvm.parse_bitcode(bitcode), _machine(level, for_linker)
    options = llvm.create_pipeline_tuning_options(speed_level=3)
    options.loop_vectorization, options.slp_vectorization = True, False
    for function in module.functions:  # Simplifying each function first gives faster code.
        builder = llvm.create_pass_builder(machine, options)
        builder.getFunctionPassManager().run(function, builder)
    builder = llvm.create_pass_builder(machine, options)
    builder.getModulePassManager().run(module, builder)
    return machine.emit_object(module)


def empty_object() -> bytes:
    return _machine(LEVELS[-1], for_linker=True).emit_object(llvm.parse_assembly(""))


def load(objects: list[bytes]) -> Callable[[str], int]:
    """Puts object files in memory for good, and returns what finds a symbol's address."""
    engine = llvm.create_mcjit_compiler(llvm.parse_assembly(""), _machine(LEVELS[-1], False))
    for code in objects:
        engine.add_object_file(llvm.ObjectFileRef.from_data(code))
    engine.finalize_object()
    _ENGINES.append(engine)
    return engine.get_function_address


def _machine(level: Level, for_linker: bool) -> Any:
    target = llvm.Target.from_triple(llvm.get_process_triple())
    placing: dict[str, Any] = {"reloc": "pic", "codemodel": "default"}
    if not for_linker:  # These are the settings with which numba loads its own code.
        reloc = "static" if IS_X86 else "default"
        placing = {"reloc": reloc, "codemodel": "jitdefault", "jit": True}
    return target.create_target_machine(level.cpu, level.features, opt=3, **placing)
