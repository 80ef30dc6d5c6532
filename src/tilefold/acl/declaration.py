"""The record that declares an aclnn operator. Its header, C functions and checks all follow from it."""

import inspect
import keyword
import re
from collections.abc import Callable, Collection, Mapping
from dataclasses import KW_ONLY, dataclass
from enum import Enum, auto
from functools import cached_property
from typing import NamedTuple, TypeVar

from tilefold.dtypes import DType

T = TypeVar("T")


class Kind(Enum):
    """What a parameter of an operator is."""

    INPUT = auto()
    OUTPUT = auto()
    UPDATED = auto()  # a tensor that is read and then written
    INPUT_LIST = auto()
    SCALAR = auto()
    INT_ARRAY = auto()
    FLOAT_ARRAY = auto()
    BOOL_ARRAY = auto()
    DATA_TYPE = auto()
    BOOL = auto()
    INT8 = auto()
    INT32 = auto()
    INT64 = auto()
    FLOAT = auto()
    DOUBLE = auto()
    STRING = auto()

    @property
    def is_tensor(self) -> bool:
        return self in (Kind.INPUT, Kind.OUTPUT, Kind.UPDATED)

    @property
    def is_written(self) -> bool:
        return self in (Kind.OUTPUT, Kind.UPDATED)


class TensorSpec(NamedTuple):
    """What phase one knows of a tensor."""

    shape: tuple[int, ...]
    dtype: DType


PLATFORM = "platform"  # the one name that an operator's functions may take besides its parameters

_MAY_BE_NULL = Kind.INPUT, Kind.INPUT_LIST, Kind.SCALAR, Kind.INT_ARRAY, Kind.FLOAT_ARRAY, Kind.BOOL_ARRAY, Kind.STRING
_RESERVED_NAME = re.compile(
    "platform|workspaceSize|executor|alignas|alignof|asm|auto|bool|case|catch|char|compl|const|constexpr|decltype"
    "|default|delete|do|double|enum|explicit|export|extern|false|float|friend|goto|inline|int|long|mutable|namespace"
    "|new|noexcept|nullptr|operator|private|protected|public|register|restrict|short|signed|sizeof|static|struct"
    "|switch|template|this|throw|true|typedef|typeid|typename|typeof|union|unsigned|using|virtual|void|volatile|xor"
)


@dataclass(frozen=True, eq=False)
class Operator:
    """Declares `<name>GetWorkspaceSize` and `<name>`.

    `compute`, `check` and `suspect` each take, by name, whichever of the parameters they need. They may also take
    `platform`, the product, which has a `name` and a `series`.

    Attributes:
        name: The launch function's name, such as "aclnnSoftmax".
        parameters: The name and `Kind` of each argument of phase one, in order, without the size and the executor.
        compute: Returns the result, or a tuple with one for each written tensor. It gets tensors as NumPy arrays.
        check: Raises ValueError to refuse a call in phase one. It gets tensors as `TensorSpec`.
        suspect: Returns a warning about a call that has passed `check`, or None.
        optional: The parameters that may be null. Functions get them as None.
        header: The file in `aclnnop/`. By default it follows the name, as in "aclnn_softmax.h".
    """

    name: str
    parameters: Mapping[str, Kind]
    compute: Callable[..., object]
    _: KW_ONLY
    check: Callable[..., object] | None = None
    suspect: Callable[..., str | None] | None = None
    optional: Collection[str] = ()
    header: str | None = None

    def __post_init__(self) -> None:
        self._validate_names()
        self._validate_parameters()
        self._validate_optional()
        self._validate_function("compute", self.compute)
        for role, function in (("check", self.check), ("suspect", self.suspect)):
            if function is not None:
                self._validate_function(role, function)

    @property
    def header_name(self) -> str:
        return self.header or re.sub(r"(?<=[a-z0-9])(?=[A-Z])", "_", self.name).lower() + ".h"

    @property
    def signature(self) -> str:
        """A text that changes whenever the operator's C functions do."""
        return f"{self.name}({', '.join(kind.name for kind in self.parameters.values())})"

    @cached_property
    def _names_taken(self) -> dict[Callable[..., object], list[str]]:
        known = [*self.parameters, PLATFORM]
        functions = filter(None, (self.compute, self.check, self.suspect))
        return {
            function: [name for name in inspect.signature(function).parameters if name in known]
            for function in functions
        }

    def apply(self, function: Callable[..., T], arguments: Mapping[str, object]) -> T:
        """Call one of the operator's functions with the arguments that it names."""
        return function(**{name: arguments[name] for name in self._names_taken[function]})

    def _validate_names(self) -> None:
        if not isinstance(self.name, str) or not re.fullmatch(r"aclnn[A-Z]\w*", self.name, re.ASCII):
            raise ValueError(f"an operator's name must be like 'aclnnSoftmax', not {self.name!r}")
        if self.name.endswith("GetWorkspaceSize"):
            raise ValueError(f"{self.name}: leave GetWorkspaceSize out of the name; both functions are made from it")
        if self.name in ("aclnnInit", "aclnnFinalize", "aclnnStatus"):
            raise ValueError(f"{self.name} is a name of the runtime")
        if not isinstance(self.header_name, str) or not re.fullmatch(r"\w+\.h", self.header_name, re.ASCII):
            raise ValueError(f"{self.name}: header must be a name such as 'aclnn_softmax.h', not {self.header!r}")

    def _validate_parameters(self) -> None:
        if not isinstance(self.parameters, Mapping):
            raise TypeError(
                f"{self.name}: parameters must be a dict such as {{'self': Kind.INPUT, 'out': Kind.OUTPUT}}"
            )
        for name, kind in self.parameters.items():
            if not isinstance(name, str) or not re.fullmatch(r"[A-Za-z]\w*", name, re.ASCII):
                raise ValueError(f"{self.name}: {name!r} cannot name a parameter in C")
            if _RESERVED_NAME.fullmatch(name) or keyword.iskeyword(name):
                raise ValueError(f"{self.name}: the name {name!r} is reserved; give the parameter another")
            if not isinstance(kind, Kind):
                raise TypeError(f"{self.name}: {name} must be a Kind ({', '.join(Kind.__members__)}), not {kind!r}")
        if not any(kind.is_written for kind in self.parameters.values()):
            raise ValueError(f"{self.name} writes nothing; give it a Kind.OUTPUT or Kind.UPDATED parameter")

    def _validate_optional(self) -> None:
        if isinstance(self.optional, str) or not isinstance(self.optional, Collection):
            raise TypeError(f"{self.name}: optional must be a list of names, not {self.optional!r}")
        for name in self.optional:
            if self.parameters.get(name) not in _MAY_BE_NULL:
                raise ValueError(f"{self.name}: optional has {name!r}, which is not an input that C passes by pointer")

    def _validate_function(self, role: str, function: Callable[..., object]) -> None:
        if not callable(function):
            raise TypeError(f"{self.name}: {role} must be a function, not {function!r}")
        advice = f"write a function that takes any of {', '.join(self.parameters)} and {PLATFORM} by name"
        try:
            taken = inspect.signature(function).parameters.values()
        except ValueError:
            raise TypeError(f"{self.name}: {role} does not name its arguments; {advice}") from None
        for parameter in taken:
            is_named = parameter.kind in (parameter.POSITIONAL_OR_KEYWORD, parameter.KEYWORD_ONLY)
            is_supplied = parameter.name in self.parameters or parameter.name == PLATFORM
            if not is_named or not (is_supplied or parameter.default is not parameter.empty):
                raise TypeError(f"{self.name}: {role} takes {str(parameter)!r}; {advice}")
