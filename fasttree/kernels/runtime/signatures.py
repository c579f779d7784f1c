"""Reads from a kernel's annotations the types that it is compiled for."""

from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from itertools import product
from operator import attrgetter
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike


class Parameter(NamedTuple):
    """An argument of a kernel, or a field of one. A list of them starts with the whole tuple."""

    path: tuple[str, ...]  # It has the argument's name, and then those of the fields.
    parent: int  # This is the position in the list of the tuple that holds it,
    position: int  # and this is its position in that tuple.
    kind: Any  # It is int, float, bool, np.ndarray or a class of tuples.
    size: int  # An array has so many axes, and a tuple so many fields.
    dtype: np.dtype[Any] | None = None


class Signature(NamedTuple):
    """A kernel with every dtype settled. Each has its own machine code."""

    kernel: "Kernel"
    symbol: str
    parameters: list[Parameter]


class Helper(NamedTuple):
    function: Callable[..., Any]
    called_as: Callable[..., Any]
    is_inlined: bool


class Kernel:
    def __init__(
        self, function: Any, holds_gil: bool, dtypes: Mapping[str, Sequence[DTypeLike] | str]
    ) -> None:
        self.function, self.holds_gil = function, holds_gil
        self._dtypes = dtypes
        self._varied = [name for name, listed in dtypes.items() if not isinstance(listed, str)]

    def signatures(self) -> list[Signature]:
        return [self.signature(key) for key in self._keys]

    def dtypes_in(self, arguments: tuple[Any, ...]) -> tuple[Any, ...]:
        """Returns the dtypes that tell which signature a call needs."""
        try:
            return tuple([dtype_of(arguments[i]) for i, dtype_of in self._dtype_paths])
        except (AttributeError, IndexError):
            return self._keys[0]  # Its check of the arguments will say what is wrong.

    def signature(self, key: tuple[Any, ...]) -> Signature:
        name, chosen = self.function.__name__, dict(zip(self._varied, key, strict=True))
        if key not in self._keys:
            raise TypeError(f"The kernel {name} is not compiled for {chosen}.")
        chosen |= {one: chosen[of] for one, of in self._dtypes.items() if isinstance(of, str)}
        parameters = [
            parameter._replace(dtype=chosen[parameter.path[0]])
            if _is_open(parameter)
            else parameter
            for parameter in self._parameters
        ]
        return Signature(self, f"fasttree_{name}_{self._keys.index(key)}", parameters)

    @cached_property
    def _keys(self) -> list[tuple[Any, ...]]:
        listed = [[np.dtype(each) for each in self._dtypes[name]] for name in self._varied]
        return list(product(*listed))

    @cached_property
    def _dtype_paths(self) -> list[tuple[int, Callable[[Any], Any]]]:
        paths = {found.path[0]: found.path[1:] for found in self._parameters if _is_open(found)}
        names = self.function.__code__.co_varnames
        return [
            (names.index(name), attrgetter(".".join([*paths[name], "dtype"])))
            for name in self._varied
        ]

    @cached_property
    def _parameters(self) -> list[Parameter]:
        parameters = [Parameter((), 0, 0, tuple, self.function.__code__.co_argcount)]
        for i, holder in enumerate(parameters):  # The list grows as it is read.
            if issubclass(holder.kind, tuple):
                fields = list((holder.kind if i else self.function).__annotations__.items())
                for position, (name, annotation) in enumerate(fields[: holder.size]):
                    path = (*holder.path, name)
                    parameters.append(Parameter(path, i, position, *_described(annotation)))
        return parameters


def _described(annotation: Any) -> tuple[Any, int, np.dtype[Any] | None]:
    """Returns a Parameter's kind, size and dtype. arrays.py says how arrays are annotated."""
    if notes := getattr(annotation, "__metadata__", None):
        n_axes = [note for note in notes if isinstance(note, int)]
        dtypes = [np.dtype(note) for note in notes if not isinstance(note, int)]
        return np.ndarray, n_axes[-1], dtypes[-1] if dtypes else None
    return annotation, len(getattr(annotation, "_fields", ())), None


def _is_open(parameter: Parameter) -> bool:
    return parameter.kind is np.ndarray and parameter.dtype is None


# The decorators fill these as the modules are imported.
KERNELS: list[Kernel] = []
HELPERS: list[Helper] = []
