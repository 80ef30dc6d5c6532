"""The state of a launch while the kernel's Python runs, once for each core."""

from contextvars import ContextVar
from dataclasses import dataclass
from types import CodeType

from tilefold.language.checks.buffer import BufferCheck
from tilefold.language.checks.ordering import PipeOrder
from tilefold.language.debugging import Stepper
from tilefold.language.errors import LimitError, SectionError, location_of, user_frame
from tilefold.language.machine import Pipe
from tilefold.language.portability import note_addition
from tilefold.language.trace import Access, Operation, Trace

_PIPES = {"load": Pipe.LOAD, "store": Pipe.STORE}


@dataclass
class Launch:
    trace: Trace
    series: str
    limit: int
    stepper: Stepper | None
    vendor_code: CodeType | None  # the kernel's, if it was written against the vendor's import
    calls: int = 0

    def uses_addition(self, feature: str) -> None:
        if self.vendor_code:
            note_addition(feature)


class Core:
    def __init__(self, launch: Launch, number: int) -> None:
        self.launch, self.number = launch, number
        self.sections = self.barriers = 0
        self.order, self.memory = PipeOrder(launch.trace.auto_mutex), BufferCheck(launch.trace)

    def record(
        self, name: str, form: str, outs: tuple[Access, ...], sources: tuple[Access, ...], detail: object
    ) -> None:
        launch, operations = self.launch, self.launch.trace.operations
        pipe, frame = _PIPES.get(form, Pipe.VECTOR), user_frame()
        operation = Operation(
            name, form, pipe, outs, sources, detail, location_of(frame), self.number, len(operations), self.barriers
        )
        operations.append(operation)
        if launch.vendor_code and frame.f_code is not launch.vendor_code:
            note_addition("a helper function in a kernel")
        self.order.stamp(operation)
        self.memory.apply(operation)
        if launch.stepper:
            launch.stepper.run(operation)


CURRENT: ContextVar[Core | None] = ContextVar("core", default=None)


def current_core(name: str) -> Core:
    """The core that is being recorded. Every call of the language passes here, and counts towards the limit."""
    core = CURRENT.get()
    if core is None:
        raise SectionError(f"{name} is called outside a kernel", "call it from a function decorated with @pl.jit")
    launch = core.launch
    launch.calls += 1
    if launch.calls > launch.limit:
        raise LimitError(
            f"the launch has passed its limit of {launch.limit:,} operations, on core {core.number}",
            "look for a loop that never ends; if the work is real, raise jit(max_operations=...)",
        )
    return core


def vector_core(name: str) -> Core:
    core = current_core(name)
    if not core.sections:
        raise SectionError(f"{name} is outside section_vector", "move it under `with pl.section_vector():`")
    return core
