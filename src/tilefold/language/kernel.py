"""`jit`: record a kernel for each core, check the whole launch, and only then run it."""

from __future__ import annotations

import ast
import copy
import functools
import inspect
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np

from tilefold.core.foreign import note_written
from tilefold.core.memory import address_of
from tilefold.cpu.elementwise.program import Program
from tilefold.dtypes import Array
from tilefold.language.checks.tensors import check_tensors
from tilefold.language.debugging import Stepper
from tilefold.language.declarations import data_type_of, refuse_options
from tilefold.language.errors import ArgumentError, KernelError, PlatformError, user_frame
from tilefold.language.lowering import lower
from tilefold.language.machine import MAX_CORES, series_of
from tilefold.language.portability import note_addition
from tilefold.language.recorder import CURRENT, Core, Launch
from tilefold.language.shared_docs import documented
from tilefold.language.signature import Arguments, Signature
from tilefold.language.suspicions import gather_suspicions, voice_suspicions
from tilefold.language.tensors import aliased_groups
from tilefold.language.tiles import KernelTensor, Tile
from tilefold.language.trace import SuspicionKey, Trace

MAX_OPERATIONS = 1_000_000


@dataclass
class Supervision:
    """What `tilefold run` asks of every kernel in the process."""

    debug: bool = False
    observer: Callable[[Trace, KernelError | None], None] | None = None


SUPERVISION = Supervision()


@contextmanager
def _observed(trace: Trace) -> Iterator[None]:
    try:
        yield
    except KernelError as error:
        if SUPERVISION.observer:
            SUPERVISION.observer(trace, error)
        raise
    if SUPERVISION.observer:
        SUPERVISION.observer(trace, None)


@dataclass(frozen=True)
class JitOptions:
    auto_mutex: bool
    series: str
    debug: bool
    max_operations: int
    vendor_import: bool


class Kernel:
    """A tile kernel. Call it with arrays to run it on one core, or as `kernel[cores](...)`."""

    def __init__(self, function: Callable[..., object], options: JitOptions) -> None:
        if (
            not inspect.isfunction(function)
            or inspect.isgeneratorfunction(function)
            or inspect.iscoroutinefunction(function)
        ):
            raise ArgumentError(f"{function!r} cannot be a kernel", "decorate a plain function; pass options by name")
        functools.update_wrapper(self, function)
        self._function, self._options, self._cores = function, options, 1
        self._warned: set[SuspicionKey] = set()
        self._signature = Signature(function, dict(user_frame().f_locals))
        if options.vendor_import:
            if self._signature.has_run_time_sizes:
                note_addition("a tensor size of -1")
            if any(isinstance(node, ast.For | ast.While | ast.If) for node in self._signature.syntax()):
                note_addition("Python control flow in a kernel")

    def __getitem__(self, cores: int) -> Kernel:
        self._uses_addition("kernel[cores]")
        if isinstance(cores, bool) or not hasattr(cores, "__index__") or not 1 <= cores <= MAX_CORES:
            raise PlatformError(f"a launch on {cores!r} cores", f"use a whole number of cores from 1 to {MAX_CORES}")
        launcher = copy.copy(self)
        launcher._cores = int(cores)
        return launcher

    def __call__(self, *positional: object, **keywords: object) -> None:
        compiled, arguments = self._prepare(positional, keywords)
        compiled._run(arguments)

    def compile(self, *positional: object, **keywords: object) -> CompiledKernel:
        """Record and check now, without running. The result is called with like arguments, many times."""
        self._uses_addition("kernel.compile")
        return self._prepare(positional, keywords)[0]

    def _uses_addition(self, feature: str) -> None:
        if self._options.vendor_import:
            note_addition(feature)

    def _prepare(self, positional: tuple[object, ...], keywords: dict[str, object]) -> tuple[CompiledKernel, Arguments]:
        trace = Trace(self._function.__name__, self._cores, self._options.auto_mutex)
        with _observed(trace):
            arguments = self._signature.bind(positional, keywords)
            self._record(trace, arguments)
            compiled = CompiledKernel(self._signature, trace, arguments)
            gather_suspicions(trace, arguments, self._signature.possible_lengths(arguments))
            voice_suspicions(trace, self._warned)  # last, so that strictness hides no certain fault
            return compiled, arguments

    def _record(self, trace: Trace, arguments: Arguments) -> None:
        options = self._options
        bound = inspect.BoundArguments(arguments.bound.signature, arguments.bound.arguments.copy())
        if arguments.scalars:
            self._uses_addition("a scalar argument")
        stepper = Stepper(list(arguments.tensors.values())) if options.debug or SUPERVISION.debug else None
        vendor_code = inspect.unwrap(self._function).__code__ if options.vendor_import else None
        launch = Launch(trace, options.series, options.max_operations, stepper, vendor_code)
        for number, (name, array) in enumerate(arguments.tensors.items()):
            bound.arguments[name] = KernelTensor(launch, number, name, array)
        for number in range(self._cores):
            token = CURRENT.set(Core(launch, number))
            try:
                if isinstance(self._function(*bound.args, **bound.kwargs), Tile):
                    raise self._signature.error("", "the kernel returns a tile", "write results with pl.store")
            finally:
                CURRENT.reset(token)


def _arrangement(arrays: list[Array], addresses: list[int]) -> tuple[object, ...]:
    """All that the tensor checks and the program depend on, beyond shapes and types."""
    sharing = (tuple((n, addresses[n] - addresses[group[0]]) for n in group) for group in aliased_groups(arrays))
    return (*(array.strides for array in arrays), *sharing)


def _fixed_part(arguments: Arguments, name: str) -> object:
    """What a program has built in of an argument. Floats go by their text, in which NaN equals NaN and -0 is not 0."""
    if name in arguments.tensors:
        return f"{list(arguments.tensors[name].shape)} {data_type_of(arguments.tensors[name].dtype)}"
    value = arguments.scalars[name]
    return repr(float(value)) if isinstance(value, float | np.floating) else value


class CompiledKernel:
    """A checked program. Its shapes, types and scalars are fixed; other strides or overlaps are checked anew."""

    _ARRANGEMENTS_KEPT = 8

    def __init__(self, signature: Signature, trace: Trace, arguments: Arguments) -> None:
        self._signature, self._trace = signature, trace
        self._fixed = {name: _fixed_part(arguments, name) for name in arguments.bound.arguments}
        self._stored = {operation.detail.name for operation in trace.operations if operation.form == "store"}
        self._programs: dict[tuple[object, ...], Program] = {}
        self._program_for(arguments)

    def __call__(self, *positional: object, **keywords: object) -> None:
        arguments = self._signature.bind(positional, keywords)
        for name, before in self._fixed.items():
            now = _fixed_part(arguments, name)
            if now is not before and now != before:
                problem = f"{name} is {now}, but the program was compiled for {before}"
                raise self._signature.error(name, problem, "compile again, or call the kernel itself")
            if name in self._stored and not arguments.tensors[name].flags.writeable:
                fix = "pass a writeable array that needs no gradient"
                raise self._signature.error(name, f"{name} is read-only, but is stored to", fix)
        self._run(arguments)

    def _program_for(self, arguments: Arguments) -> tuple[Program, list[int]]:
        arrays = list(arguments.tensors.values())
        addresses = list(map(address_of, arrays))
        arrangement = _arrangement(arrays, addresses)
        program = self._programs.get(arrangement)
        if program is None:
            program = lower(self._trace.operations, arrays, independent=check_tensors(self._trace, arrays))
            kept = self._programs if len(self._programs) < self._ARRANGEMENTS_KEPT else {}
            self._programs = kept | {arrangement: program}
        return program, addresses

    def _run(self, arguments: Arguments) -> None:
        program, addresses = self._program_for(arguments)
        program.run(addresses)
        for name in self._stored:
            note_written(arguments.bound.arguments[name])


def decorator(vendor_import: bool) -> Any:
    @documented
    def jit(
        function: Callable[..., object] | None = None,
        /,
        *,
        auto_mutex: bool = False,
        platform: str = "950",
        debug: bool = False,
        max_operations: int = MAX_OPERATIONS,
        **others: object,
    ) -> Kernel | Callable[[Callable[..., object]], Kernel]:
        """Make a function a tile kernel. Use it as a decorator, with or without options.

        Parameters
        ----------
        function : callable, optional
            The kernel's code. Annotate its array parameters with `Tensor`.
        auto_mutex : bool, default False
            Whether operations on tiles that share a mutex id are ordered.
        platform : str, default "950"
            The chip: "950", "A2", "A3" or one of their product names.
        debug : bool, default False
            Whether tiles have real values while the function runs, for `print` and debuggers.
        max_operations : int, default 1_000_000
            The most calls in a launch, over all cores. This stops a runaway loop.
        **others : not allowed
            Any other option is an error that names it.

        Returns
        -------
        Kernel
            Call it with NumPy arrays or CPU tensors, or as `kernel[cores](...)`. Without
            `function`, the result is a decorator that gives the kernel.

        Examples
        --------
        {kernel}
        ...         pl.mul(b, a, 2)
        ...         pl.store(y, b, [0, 0])
        {run}
        [[2.0, 8.0], [32.0, 18.0]]
        """
        refuse_options("jit", others)
        if not isinstance(max_operations, int) or max_operations < 1:
            raise ArgumentError(f"max_operations is {max_operations!r}", "pass a whole number of 1 or more")
        options = JitOptions(bool(auto_mutex), series_of(platform), bool(debug), max_operations, vendor_import)
        return (lambda function: Kernel(function, options)) if function is None else Kernel(function, options)

    jit.__qualname__ = "jit"  # Pickle finds a function by this name.
    return jit


jit = decorator(vendor_import=False)
