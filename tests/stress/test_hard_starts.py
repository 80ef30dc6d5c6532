"""The kernel cache in bad company, and other processors' code."""

import re
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import tilefold

# Prints the answers, and whether anything was compiled.
WORK = """
import sys, tilefold
print(tilefold.sum([1, 2, 3]), tilefold.nanmedian([4.0, 1, 9]), 'tilefold.cpu.compiler.build' in sys.modules)
"""


def test_eight_processes_on_an_empty_cache(run_python, tmp_path):
    with ThreadPoolExecutor(8) as starters:
        printed = starters.map(lambda _: run_python(WORK, TILEFOLD_CACHE_DIR=tmp_path), range(8))
        assert set(printed) <= {"6 4.0 True", "6 4.0 False"}
    assert run_python(WORK, TILEFOLD_CACHE_DIR=tmp_path) == "6 4.0 False"
    assert {file.suffix for file in tmp_path.iterdir()} == {".kernel"}


def test_a_full_disk(run_python, tmp_path):
    limit = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100)); "
    assert run_python(limit + WORK, TILEFOLD_CACHE_DIR=tmp_path, PYTHONDONTWRITEBYTECODE=1) == "6 4.0 True"
    assert not list(tmp_path.iterdir())


def test_a_read_only_cache_is_still_read(run_python, tmp_path):
    run_python("import tilefold; tilefold.sum([1, 2, 3])", TILEFOLD_CACHE_DIR=tmp_path)
    before = sorted(tmp_path.iterdir())
    tmp_path.chmod(0o500)
    # Root must first give up its right to ignore permissions: PR_CAPBSET_DROP of CAP_DAC_OVERRIDE.
    restart = (
        "import ctypes, os, sys; ctypes.CDLL(None).prctl(24, 1); os.execv(sys.executable, [sys.executable, '-c', {!r}])"
    )
    assert run_python(restart.format(WORK), TILEFOLD_CACHE_DIR=tmp_path) == "6 4.0 True"
    assert (
        run_python(restart.format(WORK.replace("nanmedian([4.0, 1, 9])", "sum([4])")), TILEFOLD_CACHE_DIR=tmp_path)[:3]
        == "6 4"
    )
    assert sorted(tmp_path.iterdir()) == before


def test_an_upgrade_never_runs_old_kernels(run_python, tmp_path):
    shutil.copytree(Path(tilefold.__file__).parent, tmp_path / "tilefold")
    script, cache = f"import sys; sys.path.insert(0, {str(tmp_path)!r}); {WORK}", tmp_path / "cache"
    assert run_python(script, TILEFOLD_CACHE_DIR=cache) == "6 4.0 True"
    source = tmp_path / "tilefold/cpu/select/ranks.py"
    source.write_text(source.read_text().replace("is_finite, rounded * 0.5", "is_finite, rounded * 2.0"))
    assert run_python(script, TILEFOLD_CACHE_DIR=cache) == "6 16.0 True"


def test_every_kernel_is_emitted_for_aarch64_with_no_helper(run_python):
    script = """
        import llvmlite.binding as llvm, numpy as np, tilefold
        from tilefold.cpu.compiler.build import optimised
        from tilefold.cpu.runtime import loader, target
        import samples
        from reference import BF16, MODES

        wanted, load = set(), loader._load
        loader._load = lambda symbol, *which: wanted.add(which) or load(symbol, *which)
        for dtype in ("f2", BF16, "f8", "u1", "i8"):
            x = samples.values(dtype, (600, 601))
            for view in (x, x[::-1, ::2], x[:9], x[:, :3], x.ravel(), samples.laid_out(x, "swapped")):
                tilefold.nanmedian(view, 0), tilefold.quantile(view, 0.3, -1, where=np.ones(view.shape, bool))
                tilefold.nanmedian_dim(view, 0), tilefold.mean(view, where=np.ones(view.shape, bool))
            for mode in MODES:
                tilefold.reduce(x, mode, 0), tilefold.reduce(x, mode, 1, dtype="f2")
            tilefold.partadd(x, x[:5]), tilefold.count(x), tilefold.var(x, 0), tilefold.std(x, 1)
        x = samples.values("f4", (40, 5000))
        for axis in (0, 1):
            tilefold.sigma_clipped(x, axis, spread="mad"), tilefold.topk(x, 3, axis), tilefold.argmax(x, axis)
            tilefold.moving(x, "median", 9, axis), tilefold.moving(x, "std", 9, axis)
        tilefold.moving(x, "mad", 9), tilefold.median_filter(x.view("u1"), 21)
        tilefold.grouped(x, "mean", np.arange(5000) % 7), tilefold.grouped(x[0], "mean", np.arange(5000) % 7)
        import runpy
        runpy.run_path(EXAMPLE)

        arm = target.Target("aarch64-unknown-linux-gnu", "generic", "+neon")
        llvm.initialize_all_targets(), llvm.initialize_all_asmprinters()
        target.current = lambda: arm
        for function, *parameters in wanted:
            module = optimised(function(*parameters) if parameters else function, "k")
            print("KERNEL", function.__module__, arm.machine().emit_assembly(module))
    """
    # Plans made for AVX-512 name kernels that narrower vectors do not have.
    example = Path(__file__).parents[2] / "examples/rms_norm.py"
    kernels = run_python(script.replace("EXAMPLE", repr(str(example))), TILEFOLD_CPU_NAME="generic").split("KERNEL ")[
        1:
    ]
    folders = {path.parent.name for path in Path(tilefold.__file__).with_name("cpu").glob("*/__init__.py")}
    assert {text.split(".")[2] for text in kernels} == folders - {"compiler", "simd"}
    for text in kernels:
        defined = set(re.findall(r"^([\w.$]+):", text, re.MULTILINE))
        named = set(re.findall(r"(?:\bbl?\s+|:abs_g\d(?:_nc)?:|:got:)([A-Za-z_][\w.$]*)", text))
        assert re.search(r"\bx\d+\b", text) and named - defined <= {"memcpy", "memmove", "memset"}, text.split()[0]
