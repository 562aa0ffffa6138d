"""Passing named tuples of arrays between compiled functions by reference.

Numba passes a tuple field by field, and an array as seven words, so a search's state makes every call copy
hundreds of words, and makes compilation slow. A reference is one pointer, with the same attributes.
"""

from typing import Any, Protocol, TypeVar

from numba import types
from numba.core import cgutils
from numba.core.imputils import impl_ret_borrowed
from numba.core.typing.templates import AttributeTemplate, infer_getattr
from numba.extending import intrinsic, lower_getattr_generic, models, register_model

T = TypeVar("T")


class _Identity(Protocol):
    def __call__(self, target: T) -> T: ...


class Reference(types.Type):  # type: ignore[misc]
    def __init__(self, target: Any) -> None:
        self.target = target
        super().__init__(f"Reference({target})")

    @property
    def mangling_args(self) -> tuple[str, tuple[int]]:
        return f"Reference_{self.target.instance_class.__name__}", ()  # type: ignore[return-value]

    def field(self, name: str) -> Any:
        """A field's type; a nested named tuple is a reference too."""
        kind = self.target[self.target.fields.index(name)]
        return Reference(kind) if isinstance(kind, types.BaseNamedTuple) else kind


@register_model(Reference)
class _Pointer(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, reference: Reference) -> None:
        super().__init__(manager, reference, manager.lookup(reference.target).get_value_type().as_pointer())


@infer_getattr
class _Fields(AttributeTemplate):  # type: ignore[misc]
    key = Reference

    def generic_resolve(self, reference: Reference, name: str) -> Any:
        return reference.field(name) if name in reference.target.fields else None


@lower_getattr_generic(Reference)  # type: ignore[untyped-decorator]
def _load_field(context: Any, builder: Any, reference: Reference, pointer: Any, name: str) -> Any:
    address = cgutils.gep_inbounds(builder, pointer, 0, reference.target.fields.index(name))
    kind = reference.field(name)
    return (
        address
        if isinstance(kind, Reference)
        else impl_ret_borrowed(context, builder, kind, builder.load(address))
    )


@intrinsic  # type: ignore[untyped-decorator]
def _by_reference(_: Any, target: Any) -> Any:
    is_tuple = isinstance(target, types.BaseNamedTuple)

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return cgutils.alloca_once_value(builder, arguments[0]) if is_tuple else arguments[0]

    return (Reference(target) if is_tuple else target)(target), generate


#: A reference to a named tuple, valid while the calling function runs and something else keeps the tuple alive.
by_reference: _Identity = _by_reference
