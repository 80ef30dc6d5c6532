"""Turn a kernel's Python function into an optimised, self-contained LLVM module."""

from types import FunctionType

import llvmlite.binding as llvm

from tilefold.cpu.compiler.translator import translate
from tilefold.cpu.runtime import target


def optimised(function: FunctionType, symbol: str) -> llvm.ModuleRef:
    machine = target.current().machine()
    source = translate(function, symbol)
    source.triple, source.data_layout = machine.triple, str(machine.target_data)
    module = llvm.parse_assembly(str(source))
    module.verify()
    is_driver = getattr(function, "is_driver", False)
    options = llvm.create_pipeline_tuning_options(speed_level=1 if is_driver else 3)
    options.loop_unrolling = options.loop_vectorization = options.loop_interleaving = not is_driver
    options.slp_vectorization = False  # the vectors are explicit, so it would only cost time
    builder = llvm.create_pass_builder(machine, options)
    builder.getModulePassManager().run(module, builder)
    return module
