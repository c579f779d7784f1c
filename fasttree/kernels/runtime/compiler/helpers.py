"""Has numba translate functions into LLVM's language, each once for the types that it is given.

Left to itself, numba also optimises and assembles every function together with all that it calls,
so a helper five calls deep is compiled five times. Here a function stays as it was translated,
until `linked` puts it into a module with its callers.
"""

from collections.abc import Iterable
from functools import cache
from typing import Any

import llvmlite.binding as llvm
from numba import types
from numba.core import compiler
from numba.core.codegen import JITCodeLibrary
from numba.core.registry import cpu_target
from numba.core.typing.templates import AbstractTemplate, infer_global
from numba.extending import lower_builtin

from fasttree.kernels.runtime.signatures import HELPERS, Helper


class _Translation(JITCodeLibrary):  # type: ignore[misc]
    """One function's IR, and the libraries of the functions that it calls."""

    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self._codegen._data_layout

    def finalize(self) -> None:
        self._finalized = True


@cache
def translated(helper: Helper, argument_types: tuple[Any, ...]) -> Any:
    """Returns numba's result, which has the function's `signature`, `fndesc` and `library`."""
    flags = compiler.Flags()
    flags.no_compile = flags.no_cpython_wrapper = flags.no_cfunc_wrapper = True
    # Without numba's runtime a slice costs no reference counting, and nothing can allocate.
    flags.nrt, flags.error_model, flags.forceinline = False, "numpy", helper.is_inlined
    contexts = cpu_target.typing_context, cpu_target.target_context
    library = _Translation(contexts[1].codegen(), helper.function.__qualname__)
    return compiler.compile_extra(
        *contexts, helper.function, argument_types, None, flags, {}, library
    )


def linked(module: Any, libraries: Iterable[Any]) -> Any:
    """Links into a module the libraries and all that they call, each once and as private code.

    LLVM can then drop the arguments that a helper never uses.
    """
    module, found = llvm.parse_assembly(str(module)), list(dict.fromkeys(libraries))
    public = {function.name for function in module.functions if not function.is_declaration}
    for library in found:  # The list grows as it is read.
        module.link_in(library._get_module_for_linking(), preserve=True)
        found += [
            other for other in dict.fromkeys(library._linking_libraries) if other not in found
        ]
    for value in (*module.functions, *module.global_variables):
        if not value.is_declaration and value.name not in public:
            value.linkage = "internal"
    return module


def register_helpers() -> None:
    """Tells numba of the helpers in every module that has been imported so far."""
    for helper in HELPERS:
        _register(helper)


@cache
def _register(helper: Helper) -> None:
    """Lets compiled code call the function, with positional arguments."""

    class Typer(AbstractTemplate):  # type: ignore[misc]
        key = helper.called_as

        def generic(self, arguments: tuple[Any, ...], keywords: Any) -> Any:
            return translated(helper, tuple(map(types.unliteral, arguments))).signature

    def call(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        result = translated(helper, tuple(signature.args))
        context.add_linking_libs([result.library])
        return context.call_internal(builder, result.fndesc, signature, arguments)

    infer_global(helper.called_as, types.Function(Typer))
    lower_builtin(helper.called_as, types.VarArg(types.Any))(call)
