"""The processor that kernels are compiled for."""

import os
from functools import cache
from typing import Any, NamedTuple

from tilefold.cpu.runtime import sources  # noqa: F401 - read now, along with the first of them to be imported
from tilefold.interrupts import load, uninterrupted


def binding() -> Any:
    """LLVM, loaded on first use, since that takes longer than importing all of tilefold."""
    return load("llvmlite.binding")


class Target(NamedTuple):
    triple: str
    cpu: str
    features: str

    @property
    def is_x86(self) -> bool:
        return self.triple.startswith("x86")

    @property
    def is_arm(self) -> bool:
        return self.triple.startswith(("aarch64", "arm64"))

    def machine(self) -> Any:
        llvm = binding()
        llvm.initialize_native_target()
        llvm.initialize_native_asmprinter()
        relocation = "static" if self.is_x86 else "default"
        return llvm.Target.from_triple(self.triple).create_target_machine(
            cpu=self.cpu, features=self.features, opt=3, reloc=relocation, codemodel="jitdefault", jit=True
        )


@cache
def current() -> Target:
    """The host, unless the environment names another processor."""
    return uninterrupted(_chosen)


def _chosen() -> Target:
    cpu = os.environ.get("TILEFOLD_CPU_NAME")
    features = os.environ.get("TILEFOLD_CPU_FEATURES")
    if features is None:
        features = "" if cpu else _host_features()
    return Target(binding().get_process_triple(), cpu or binding().get_host_cpu_name(), features)


def _host_features() -> str:
    try:
        return str(binding().get_host_cpu_features().flatten())
    except RuntimeError:  # LLVM cannot tell on every system; the CPU's name then decides
        return ""


def _assembly_of(target: Target, argument: str, result: str, instruction: str) -> str:
    """Ask the code generator, since a CPU name implies features that no list here would keep up with."""
    source = f"define {result} @probe({argument} %x) {{\n%y = {instruction}\nret {result} %y\n}}"
    return uninterrupted(lambda: str(target.machine().emit_assembly(binding().parse_assembly(source))))


@cache
def converts_float16(target: Target) -> bool:
    if target.is_x86:
        return "vcvtph2ps" in _assembly_of(target, "<8 x half>", "<8 x float>", "fpext <8 x half> %x to <8 x float>")
    return target.is_arm


@cache
def instruction_set(target: Target) -> str:
    if not target.is_x86:
        return "NEON" if target.is_arm else "generic"
    assembly = _assembly_of(target, "<64 x i8>", "<64 x i8>", "add <64 x i8> %x, %x")
    adds = " ".join(line for line in assembly.splitlines() if "paddb" in line)
    return "AVX-512" if "zmm" in adds else "AVX2" if "ymm" in adds else "SSE"


def vector_bytes() -> int:
    """For kernels whose results do not depend on it. Narrower registers work in pairs."""
    return 64 if instruction_set(current()) == "AVX-512" else 32


def has_wide_minimum() -> bool:
    """Whether one instruction takes the minimum of 64-bit integers."""
    return instruction_set(current()) == "AVX-512"


def compresses(itemsize: int) -> bool:
    """Whether one instruction packs the chosen lanes of a vector together."""
    if vector_bytes() < 64:
        return False
    return itemsize >= 4 or "+avx512vbmi2" in current().features.split(",")
