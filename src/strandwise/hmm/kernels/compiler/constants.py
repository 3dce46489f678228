"""Objects that are known when a kernel is compiled."""

import inspect
from typing import Any

from numba import typeof, types
from numba.core.imputils import lower_constant
from numba.core.typing.templates import AttributeTemplate
from numba.extending import (
    infer_getattr,
    lower_getattr_generic,
    models,
    register_model,
    typeof_impl,
)


class Constant:
    """The base of frozen dataclasses whose attributes are compiled in. They take up no memory."""


class ConstantType(types.Type):
    def __init__(self, value: Constant) -> None:
        self.value, self.instance_class = value, type(value)
        super().__init__(name=repr(value))


typeof_impl.register(Constant)(lambda value, _: ConstantType(value))
lower_constant(ConstantType)(lambda context, _, kind, __: context.get_constant_null(kind))


@register_model(ConstantType)
class _ConstantModel(models.StructModel):
    def __init__(self, manager: Any, kind: ConstantType) -> None:
        super().__init__(manager, kind, [])


@infer_getattr
class _ConstantAttributes(AttributeTemplate):
    key = ConstantType

    def generic_resolve(self, kind: ConstantType, name: str) -> Any:
        value = getattr(kind.value, name)
        return None if inspect.ismethod(value) else self.context.resolve_value_type(value)


@lower_getattr_generic(ConstantType)
def _attribute(context: Any, builder: Any, kind: ConstantType, _: Any, name: str) -> Any:
    value = getattr(kind.value, name)
    if callable(value):  # a function or a dtype is all in its type
        return context.get_dummy_value()
    return context.get_constant_generic(builder, typeof(value), value)
