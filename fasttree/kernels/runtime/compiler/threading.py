"""Gives each function of runtime/threading.py its LLVM IR."""

from functools import partial
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import lower_builtin, type_callable

from fasttree.kernels.runtime import threading
from fasttree.kernels.runtime.compiler.helpers import translated
from fasttree.kernels.runtime.compiler.lowering import call_c, lower
from fasttree.kernels.runtime.signatures import HELPERS

_C_INT, _WORD, _VOID = ir.IntType(32), ir.IntType(64), ir.VoidType()
_INT, _INTS = types.int64, types.Array(types.int64, 1, "C")
_RUNNER = ir.FunctionType(_VOID, [_WORD] * 3)  # It takes the arguments of `run_task`.


def _word_at(context: Any, builder: Any, words: Any, i: Any) -> Any:
    data = context.make_array(_INTS)(context, builder, words).data
    return builder.gep(data, [i], source_etype=_WORD)


def _atomic_read(context: Any, builder: Any, words: Any, i: Any) -> Any:
    return builder.load_atomic(_word_at(context, builder, words, i), "seq_cst", 8, typ=_WORD)


def _atomic(operation: str, context: Any, builder: Any, words: Any, i: Any, value: Any) -> Any:
    return builder.atomic_rmw(operation, _word_at(context, builder, words, i), value, "seq_cst")


def _acquire(context: Any, builder: Any, lock: Any, microseconds: Any) -> Any:
    status = call_c(builder, "PyThread_acquire_lock_timed", _C_INT, lock, microseconds, _C_INT(0))
    return builder.icmp_signed("==", status, _C_INT(1))


def _release(context: Any, builder: Any, lock: Any) -> Any:
    call_c(builder, "PyThread_release_lock", _VOID, lock)
    return context.get_dummy_value()


def _has_signal(context: Any, builder: Any) -> Any:
    state = call_c(builder, "PyGILState_Ensure", _C_INT)
    status = call_c(builder, "PyErr_CheckSignals", _C_INT)
    call_c(builder, "PyGILState_Release", _VOID, state)
    return builder.icmp_signed("<", status, _C_INT(0))


def _lent(builder: Any, value: Any) -> Any:
    return builder.ptrtoint(cgutils.alloca_once_value(builder, value), _WORD)


def _borrowed(builder: Any, address: Any, kind: Any) -> Any:
    return builder.load(builder.inttoptr(address, kind.as_pointer()), typ=kind)


def _new_task(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    """A task is the address of a function that runs it, followed by `shared`."""
    (function, *kinds), (_, shared, own) = signature.args, arguments
    helper = next(helper for helper in HELPERS if helper.called_as is function.typing_key)
    result = translated(helper, (*kinds, _INT))
    context.add_linking_libs([result.library])
    layout, module = ir.LiteralStructType([_WORD, shared.type]), builder.module
    runner = ir.Function(module, _RUNNER, module.get_unique_name("task"))
    runner.linkage, (task, lent, piece) = "internal", runner.args
    body = ir.IRBuilder(runner.append_basic_block())
    values = body.extract_value(_borrowed(body, task, layout), 1), _borrowed(body, lent, own.type)
    context.call_internal_no_propagate(body, result.fndesc, result.signature, (*values, piece))
    body.ret_void()
    fields = [builder.ptrtoint(runner, _WORD), shared]
    return _lent(builder, cgutils.make_anonymous_struct(builder, fields, layout))


def _run_task(context: Any, builder: Any, task: Any, own: Any, piece: Any) -> Any:
    runner = builder.inttoptr(_borrowed(builder, task, _WORD), _RUNNER.as_pointer())
    builder.call(runner, [task, own, piece])
    return context.get_dummy_value()


lower(threading.atomic_read, _INT(_INTS, _INT), _atomic_read)
lower(threading.atomic_add, _INT(_INTS, _INT, _INT), partial(_atomic, "add"))
lower(threading.atomic_swap, _INT(_INTS, _INT, _INT), partial(_atomic, "xchg"))
lower(threading.acquire, types.boolean(_INT, _INT), _acquire)
lower(threading.release, types.none(_INT), _release)
lower(threading.has_signal, types.boolean(), _has_signal)
lower(threading.run_task, types.none(_INT, _INT, _INT), _run_task)

# These two take values of any type.
type_callable(threading.lend)(lambda _: lambda value: _INT)
lower_builtin(threading.lend, types.Any)(lambda _, builder, __, values: _lent(builder, *values))
type_callable(threading.new_task)(lambda _: lambda function, shared, own: _INT)
lower_builtin(threading.new_task, types.Function, types.Any, types.Any)(_new_task)
