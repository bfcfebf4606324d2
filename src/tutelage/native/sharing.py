"""Letting a kernel run ordinary functions and methods, so that it needs no copy of them.

numba compiles functions of numbers, arrays and records, but knows nothing of Python objects. A
record has attributes just as an object does, so a method can often be compiled unchanged with a
record for its `self`. Nothing here affects the originals, and nothing is compiled until a kernel
calls it.
"""

from collections import namedtuple
from collections.abc import Callable
from inspect import getmembers, isfunction
from types import ModuleType
from typing import Any, TypeVar

import numpy as np
from numba import from_dtype, types
from numba.core.typing.templates import AbstractTemplate, AttributeTemplate, infer_getattr
from numba.extending import lower_builtin, overload, overload_attribute, register_jitable

Function = TypeVar("Function", bound=Callable[..., Any])


def inlined(function: Function) -> Function:
    """Let kernels call a function. It is inlined, or each call would count references to arrays."""
    register_jitable(error_model="numpy", forceinline=True, no_cfunc_wrapper=True)(function)
    return function


def share_functions(*modules: ModuleType) -> None:
    """Let kernels call the functions that these modules define."""
    for module in modules:
        for _, function in getmembers(module, isfunction):
            if function.__module__ == module.__name__:
                inlined(function)


def record_for(cls: type, **fields: Any) -> np.dtype[np.void]:
    """A record type with these fields, which in a kernel has the class's methods and properties."""
    dtype = np.dtype(list(fields.items()), align=True)
    record = from_dtype(dtype)

    methods = {
        name: _method(record, member) for name, member in vars(cls).items() if isfunction(member)
    }

    @infer_getattr
    class Attributes(AttributeTemplate):  # numba's own fails on any name that is not a field
        key = record

        def generic_resolve(self, value: Any, name: str) -> Any:
            return value.typeof(name) if name in fields else methods.get(name)

    for name, member in vars(cls).items():
        if isinstance(member, property):
            overload_attribute(record, name, strict=False)(_always(member.fget))
    return dtype


def _always(implementation: Any) -> Callable[..., Any]:
    return lambda *_: implementation


def _method(record: Any, function: Callable[..., Any]) -> Any:
    """The type of a bound method. numba's `overload_method` cannot tell records apart."""
    inlined(function)

    class Template(AbstractTemplate):
        key = record, function.__name__

        def generic(self, arguments: Any, keywords: Any) -> Any:
            callee = self.context.resolve_value_type(function)
            return callee.get_call_type(self.context, (record, *arguments), keywords).as_method()

    @lower_builtin(Template.key, record, types.VarArg(types.Any))
    def call(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        callee = context.typing_context.resolve_value_type(function)
        exact = callee.get_call_type(context.typing_context, signature.args, {})
        compiled = context.get_function(callee, exact)
        context.add_linking_libs(getattr(compiled, "libs", ()))
        return compiled(builder, arguments)

    return types.BoundFunction(Template, record)


def build_as_tuple(struct: Any) -> None:
    """Make a kernel that builds this `Struct` by position get a named tuple with its fields."""
    # numba's cache must be able to find the tuple's class by name.
    name = f"{struct.__name__}Tuple"
    form = globals()[name] = namedtuple(name, struct.__struct_fields__)
    overload(struct)(lambda *values: lambda *values: form(*values))
