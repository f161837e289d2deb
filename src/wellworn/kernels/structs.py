"""Objects whose fields Python and compiled code both read and write, under the same names.

Numba's structref counts references whenever an array field is read, which costs more than a whole
learning step. Here Python owns the arrays and compiled code sees one pointer, so nothing is counted,
and a table grows by plain assignment.
"""

from functools import cache, wraps
from inspect import get_annotations
from typing import Annotated, Any, ClassVar, get_args

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.typing.templates import AttributeTemplate
from numba.extending import (
    NativeValue,
    infer_getattr,
    lower_getattr_generic,
    lower_setattr_generic,
    models,
    overload_method,
    register_model,
    unbox,
)

from wellworn.arrays import Array
from wellworn.kernels.jit import OPTIONS, Function

Vector = Annotated[Array, types.float64[::1]]
Matrix = Annotated[Array, types.float64[:, ::1]]
Cube = Annotated[Array, types.float64[:, :, ::1]]
IntVector = Annotated[Array, types.int64[::1]]
IntMatrix = Annotated[Array, types.int64[:, ::1]]
Flags = Annotated[Array, types.boolean[::1]]
FlagMatrix = Annotated[Array, types.boolean[:, ::1]]
SingleVector = Annotated[Array, types.float32[::1]]
SingleMatrix = Annotated[Array, types.float32[:, ::1]]
RandomState = Annotated[Array, types.uint64[::1]]

# Numbers that only Python changes. The compiler may then read them once, and drop branches on them.
FixedInt = Annotated[int, types.int64]
FixedFloat = Annotated[float, types.float64]
FixedBool = Annotated[bool, types.boolean]

_SCALARS = {int: types.int64, float: types.float64, bool: types.boolean}
_WORD = ir.IntType(64)
_CLASSES: dict[str, type["Struct"]] = {}
_METHODS: set[str] = set()


class StructType(types.Type):
    def __init__(self, name: str, fields: dict[str, tuple[int, Any, bool]]) -> None:
        self.fields = fields  # name -> (first word, Numba type, whether compiled code may write it)
        super().__init__(name)


class Struct:
    """Subclass with annotated fields: int, float, bool, another Struct, or an alias from above.

    Numbers start at zero and arrays start empty. Compiled code may assign only an int, a float or a bool.
    Fields are inherited, and so are the methods marked `@method`, which compiled code can call.
    """

    _numba_type_: ClassVar[StructType]
    _size: ClassVar[int]

    def __init_subclass__(cls) -> None:
        fields, size = {}, 0
        bases = [base for base in reversed(cls.__mro__) if issubclass(base, Struct) and base is not Struct]
        for name, hint in (item for base in bases for item in get_annotations(base).items()):
            kind = _SCALARS.get(hint) or getattr(hint, "_numba_type_", None) or get_args(hint)[1]
            fields[name] = (size, kind, hint in _SCALARS)
            setattr(cls, name, _field(name, size, kind))
            size += 1 + getattr(kind, "ndim", 0)
        cls._numba_type_, cls._size = StructType(cls.__name__, fields), size
        _CLASSES[cls.__name__] = cls

    def __init__(self, **fields: Any) -> None:
        words = np.zeros(self._size, np.int64)
        self._whole, self._real = words.data, words.view(np.float64).data
        self._address = words.ctypes.data
        self._owned: dict[str, Any] = {}
        for name, value in fields.items():
            setattr(self, name, value)

    def __getstate__(self) -> dict[str, Any]:
        """A copy must get words of its own, as these hold the addresses of this one's arrays."""
        fields = self._numba_type_.fields.items()
        names = [name for name, (_, kind, _) in fields if name in self._owned or kind in _SCALARS.values()]
        return {name: getattr(self, name) for name in [*names, *vars(self)] if not name.startswith("_")}

    def __setstate__(self, fields: dict[str, Any]) -> None:
        Struct.__init__(self, **fields)


def method(function: Function) -> Function:
    """A Struct's method that is merged into the kernels that call it.

    Which class's version runs is settled when the kernel compiles, so overriding costs nothing at a step.
    """
    name = function.__name__
    if name not in _METHODS:
        _METHODS.add(name)

        @overload_method(StructType, name, strict=False, jit_options={**OPTIONS, "forceinline": True})
        @wraps(function)
        def version(struct: StructType, *_: Any) -> Any:
            return getattr(_CLASSES[struct.name], name)

    return function


def entry(kernel: Any, *arguments: Any) -> Any:
    """The kernel for these Struct classes and Numba types, without Numba's look at each call's arguments.

    That look takes longer than a learning step.
    """
    return _compiled(kernel, arguments)


@cache
def _compiled(kernel: Any, arguments: tuple[Any, ...]) -> Any:
    return kernel.compile(tuple(getattr(kind, "_numba_type_", kind) for kind in arguments))


def _field(name: str, word: int, kind: Any) -> property:
    if kind == types.float64:
        return property(
            lambda self: self._real[word], lambda self, value: _put(self._real, word, float(value))
        )
    if kind in (types.int64, types.boolean):
        cast = int if kind == types.int64 else bool
        return property(
            lambda self: cast(self._whole[word]), lambda self, value: _put(self._whole, word, int(value))
        )

    dtype = None if isinstance(kind, StructType) else np.dtype(str(kind.dtype))

    def own(self: Struct, value: Any) -> None:
        if isinstance(kind, StructType):
            words = [value._address]
        else:
            # An array that fits stays the same object, so that a copy of two Structs still shares it.
            if not (isinstance(value, np.ndarray) and value.dtype == dtype and value.flags.carray):
                value = np.require(value, dtype, ["C", "W"])
            if value.ndim != kind.ndim:
                raise TypeError(f"{name} needs {kind.ndim} dimensions, not {value.ndim}")
            words = [value.ctypes.data, *value.shape]
        self._owned[name] = value
        for offset, number in enumerate(words):
            self._whole[word + offset] = number

    return property(lambda self: self._owned[name], own)


def _put(words: Any, word: int, value: float) -> None:
    words[word] = value


register_model(StructType)(models.OpaqueModel)


@infer_getattr
class _FieldTypes(AttributeTemplate):
    key = StructType

    def generic_resolve(self, struct: StructType, name: str) -> Any:
        return struct.fields[name][1] if name in struct.fields else None


@unbox(StructType)
def _unbox(struct: StructType, instance: Any, c: Any) -> Any:
    address = c.pyapi.object_getattr_string(instance, "_address")
    pointer = c.pyapi.long_as_voidptr(address)
    c.pyapi.decref(address)
    return NativeValue(pointer)


def _slot(builder: Any, pointer: Any, word: int, holding: Any) -> Any:
    slot = builder.gep(builder.bitcast(pointer, _WORD.as_pointer()), [_WORD(word)])
    return builder.bitcast(slot, holding.as_pointer())


@lower_getattr_generic(StructType)
def _read(context: Any, builder: Any, struct: StructType, pointer: Any, name: str) -> Any:
    word, kind, writable = struct.fields[name]

    def load(offset: int, holding: Any) -> Any:
        value = builder.load(_slot(builder, pointer, word + offset, holding))
        if not writable:
            value.set_metadata("invariant.load", builder.module.add_metadata([]))
        return value

    if not isinstance(kind, types.Array):
        return context.data_model_manager[kind].from_data(builder, load(0, context.get_data_type(kind)))
    element = context.get_data_type(kind.dtype)
    shape = [load(1 + axis, _WORD) for axis in range(kind.ndim)]
    strides = [_WORD(context.get_abi_sizeof(element))]
    for length in shape[:0:-1]:
        strides.insert(0, builder.mul(strides[0], length))
    array = context.make_array(kind)(context, builder)
    context.populate_array(
        array,
        data=load(0, element.as_pointer()),
        shape=cgutils.pack_array(builder, shape),
        strides=cgutils.pack_array(builder, strides),
        itemsize=strides[-1],
        meminfo=None,
    )
    return array._getvalue()


@lower_setattr_generic(StructType)
def _write(context: Any, builder: Any, signature: Any, arguments: Any, name: str) -> None:
    word, kind, writable = signature.args[0].fields[name]
    if not writable:
        raise TypeError(f"only Python may assign {name}")
    value = context.cast(builder, arguments[1], signature.args[1], kind)
    context.pack_value(builder, kind, value, _slot(builder, arguments[0], word, context.get_data_type(kind)))
