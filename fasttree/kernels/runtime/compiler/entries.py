"""Writes each kernel's entry: a C function that Python can call without numba.

An entry checks and unpacks the tuple of arguments, releases the GIL, runs the kernel, and makes an
object of its result. It needs only Python's stable interface, so one build serves every version.
"""

import gc
from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.compiler_lock import global_compiler_lock
from numba.core.registry import cpu_target

from fasttree.kernels.runtime.checks import CHECK
from fasttree.kernels.runtime.compiler import threading  # noqa: F401
from fasttree.kernels.runtime.compiler.helpers import linked, register_helpers, translated
from fasttree.kernels.runtime.compiler.lowering import array_at, call_c
from fasttree.kernels.runtime.compiler.unpacking import FRAME_WIDTH, SHAPE, VALUE, unpack
from fasttree.kernels.runtime.signatures import HELPERS, Helper, Parameter, Signature

_WORD, _TEXT = ir.IntType(64), ir.IntType(8).as_pointer()
_SCALARS = {int: types.int64, float: types.float64, bool: types.boolean}
_CHECKS, _FRAME = types.Array(numba.from_dtype(CHECK), 1, "C"), types.Array(types.int64, 2, "C")
_UNPACK = Helper(unpack, unpack, is_inlined=False)


def bitcode_of(signatures: list[Signature]) -> bytes:
    """Returns one LLVM module with these entries. It is not yet tied to a processor level."""
    collects = gc.isenabled()
    gc.disable()  # numba makes millions of objects that all stay alive.
    try:
        with global_compiler_lock:
            register_helpers()
            module = cpu_target.target_context.create_module("kernels")
            libraries = [each for one in signatures for each in _Entry(module, one).libraries]
            return linked(module, libraries).as_bitcode()
    finally:
        if collects:
            gc.enable()


class _Entry:
    """Adds an entry to a module. `libraries` then has the functions that it calls."""

    def __init__(self, module: Any, signature: Signature) -> None:
        self.libraries: list[Any] = []
        self._context = cpu_target.target_context
        function = ir.Function(module, ir.FunctionType(_WORD, [_WORD] * 3), signature.symbol)
        builder = self._builder = ir.IRBuilder(function.append_basic_block())
        n_rows = _WORD(len(signature.parameters))
        self._frame = builder.alloca(_WORD, len(signature.parameters) * FRAME_WIDTH)
        arguments, header, checks = function.args
        checks = array_at(self._context, builder, _CHECKS, checks, [n_rows])
        frame = builder.ptrtoint(self._frame, _WORD)
        frame = array_at(self._context, builder, _FRAME, frame, [n_rows, _WORD(FRAME_WIDTH)])
        job = [(types.int64, arguments), (types.int64, header), (_CHECKS, checks), (_FRAME, frame)]
        with builder.if_then(builder.not_(self._call(_UNPACK, job)[2])):
            builder.ret(_WORD(0))
        self._run(signature)

    def _run(self, signature: Signature) -> None:
        builder, kernel = self._builder, signature.kernel
        helper = next(helper for helper in HELPERS if helper.function is kernel.function)
        thread = None if kernel.holds_gil else call_c(builder, "PyEval_SaveThread", _WORD)
        status, kind, result = self._call(helper, self._fields(signature.parameters, 0))
        if thread:
            call_c(builder, "PyEval_RestoreThread", ir.VoidType(), thread)
        with builder.if_then(status.is_error, likely=False):  # numba's own code has raised.
            call_c(builder, "PyErr_BadInternalCall", ir.VoidType())
            builder.ret(_WORD(0))
        builder.ret(self._as_object(kind, result))

    def _call(self, helper: Helper, arguments: list[tuple[Any, Any]]) -> tuple[Any, Any, Any]:
        """Takes each argument's type and value. Returns a status, and a type and a value."""
        kinds, values = zip(*arguments, strict=True)
        result = translated(helper, kinds)
        self.libraries.append(result.library)
        job = self._builder, result.fndesc, result.signature, values
        status, value = self._context.call_internal_no_propagate(*job)
        return status, result.signature.return_type, value

    def _fields(self, parameters: list[Parameter], parent: int) -> list[tuple[Any, Any]]:
        """Returns the type and the value of each field of a tuple."""
        rows = [i for i, parameter in enumerate(parameters) if i and parameter.parent == parent]
        return [self._argument(parameters, i) for i in rows]

    def _argument(self, parameters: list[Parameter], i: int) -> tuple[Any, Any]:
        builder, parameter = self._builder, parameters[i]
        if issubclass(parameter.kind, tuple):
            kinds, values = zip(*self._fields(parameters, i), strict=True)
            kind = types.BaseTuple.from_types(kinds, parameter.kind)
            return kind, self._context.make_tuple(builder, kind, values)
        word = self._word(i, VALUE)
        if parameter.kind is np.ndarray:
            kind = types.Array(numba.from_dtype(parameter.dtype), parameter.size, "C")
            shape = [self._word(i, SHAPE + axis) for axis in range(parameter.size)]
            return kind, array_at(self._context, builder, kind, word, shape)
        kind = _SCALARS[parameter.kind]
        convert = builder.trunc if parameter.kind is bool else builder.bitcast
        return kind, convert(word, self._context.get_value_type(kind))

    def _word(self, row: int, column: int) -> Any:
        place = self._builder.gep(self._frame, [_WORD(row * FRAME_WIDTH + column)])
        return self._builder.load(place)

    def _as_object(self, kind: Any, result: Any) -> Any:
        """Converts a result, which is None, a bool, an integer or a tuple of integers."""
        builder = self._builder
        if isinstance(kind, types.Boolean | types.BooleanLiteral):
            return call_c(builder, "PyBool_FromLong", _WORD, builder.zext(result, _WORD))
        if isinstance(kind, types.BaseTuple):
            items = list(zip(kind, cgutils.unpack_tuple(builder, result), strict=True))
        else:
            items = [] if kind == types.none else [(kind, result)]
        assert all(isinstance(each, types.Integer) for each, _ in items), kind
        words = [self._context.cast(builder, value, each, types.int64) for each, value in items]
        form = self._context.insert_const_string(builder.module, "L" * len(words))
        variadic = ir.FunctionType(_WORD, [_TEXT], var_arg=True)
        build = cgutils.get_or_insert_function(builder.module, variadic, "Py_BuildValue")
        return builder.call(build, [form, *words])
