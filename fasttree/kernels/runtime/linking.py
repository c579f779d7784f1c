"""Compiles a kernel and its helpers as one unit.

Left to itself, numba optimises and assembles every function together with all that it calls, so a
helper five calls deep is compiled five times. Here a helper stays plain LLVM IR until a kernel
links it in. It is then private to that kernel, and LLVM can drop the arguments that it never uses.
"""

import gc
from collections.abc import Callable
from functools import cache
from typing import Any

from numba import types
from numba.core import compiler
from numba.core.codegen import JITCodeLibrary
from numba.core.registry import cpu_target
from numba.core.typing.templates import AbstractTemplate, infer_global
from numba.extending import lower_builtin

from fasttree.progress import STATUS


class _HelperLibrary(JITCodeLibrary):  # type: ignore[misc]
    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True


class _KernelLibrary(JITCodeLibrary):  # type: ignore[misc]
    def _optimize_final_module(self) -> None:
        for function in self._final_module.functions:
            if not function.is_declaration and function.linkage.name == "linkonce_odr":
                function.linkage = "internal"
        super()._optimize_final_module()


class KernelCompiler(compiler.Compiler):  # type: ignore[misc]
    def compile_extra(self, function: Any) -> Any:
        self.state.library = _KernelLibrary(self.state.targetctx.codegen(), function.__qualname__)
        self.state.library.enable_object_caching()
        STATUS.compiling += 1
        collects = gc.isenabled()
        gc.disable()  # numba makes millions of objects that all stay alive
        try:
            return super().compile_extra(function)
        finally:
            STATUS.compiling -= 1
            if collects:
                gc.enable()


def register_helper(function: Callable[..., Any], always_inline: bool, called_as: Any) -> None:
    """Lets compiled code call the function, with positional arguments."""

    @cache
    def compiled(argument_types: tuple[Any, ...]) -> Any:
        flags = compiler.Flags()
        flags.no_compile = flags.no_cpython_wrapper = flags.no_cfunc_wrapper = True
        flags.nrt, flags.error_model, flags.forceinline = False, "numpy", always_inline
        contexts = cpu_target.typing_context, cpu_target.target_context
        library = _HelperLibrary(contexts[1].codegen(), function.__qualname__)
        return compiler.compile_extra(*contexts, function, argument_types, None, flags, {}, library)

    class Typer(AbstractTemplate):  # type: ignore[misc]
        key = called_as

        def generic(self, arguments: tuple[Any, ...], keywords: Any) -> Any:
            return compiled(tuple(map(types.unliteral, arguments))).signature

    def call(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        result = compiled(tuple(signature.args))
        context.add_linking_libs([result.library])
        return context.call_internal(builder, result.fndesc, signature, arguments)

    infer_global(called_as, types.Function(Typer))
    lower_builtin(called_as, types.VarArg(types.Any))(call)
