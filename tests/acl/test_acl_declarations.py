"""Operators that users declare."""

import numpy as np
import pytest

from acl_tools import PROGRAMS, build, shared_sdk, start
from tilefold import acl
from tilefold.acl import Kind, Operator
from tilefold.cli import main
from vendor_tools import EXAMPLES, linux_only, run

UNARY = {"self": Kind.INPUT, "out": Kind.OUTPUT}
NEGATION = "Operator('aclnnNeg', {'self': Kind.INPUT, 'out': Kind.OUTPUT}, lambda self: -self)"
IMPORTS = "from tilefold.acl import Kind, Operator\n"


def call(operator, *arguments):
    status, size, executor = acl.get_workspace_size(operator, *arguments)
    return status or acl.launch(operator, np.empty(size, "u1"), size, executor, None)


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"name": "Neg"}, "like 'aclnnSoftmax'"),
        ({"name": "aclnnNegGetWorkspaceSize"}, "leave GetWorkspaceSize out"),
        ({"name": "aclnnInit"}, "a name of the runtime"),
        ({"header": "../acl/acl.h"}, "header must be a name"),
        ({"parameters": ["self", "out"]}, "must be a dict"),
        ({"parameters": UNARY | {"a b": Kind.BOOL}}, "cannot name a parameter"),
        ({"parameters": UNARY | {"new": Kind.BOOL}}, "'new' is reserved"),
        ({"parameters": UNARY | {"dim": int}}, "dim must be a Kind"),
        ({"parameters": {"self": Kind.INPUT}}, "writes nothing"),
        ({"optional": "self"}, "list of names"),
        ({"optional": ["out"]}, "optional has 'out'"),
        ({"compute": None}, "compute must be a function"),
        ({"compute": lambda x: -x}, "compute takes 'x'"),
        ({"compute": np.negative}, "compute .* any of self, out and platform"),
        ({"check": lambda *all: None}, r"check takes '\*all'"),
    ],
)
def test_a_bad_declaration_says_what_is_wrong(change, words):
    with pytest.raises((TypeError, ValueError), match=words):
        Operator(**{"name": "aclnnNeg", "parameters": UNARY, "compute": lambda self: -self} | change)


@pytest.mark.parametrize(
    ("compute", "check", "words"),
    [
        (lambda self: None, None, "returned None for out"),
        (lambda self: self[:1], None, "shape (1,), but out has (3,)"),
        (lambda self: self / 2, None, "float64, but out has type int32"),
        (lambda self: (self, self), None, "returned 2"),
        (lambda self: self.__iadd__(1), None, "read-only (test_acl_declarations.py:"),
        (lambda self: self, lambda self: False, "check returned False"),
    ],
)
def test_a_mistake_in_its_functions_is_never_success(compute, check, words):
    x, out = np.arange(3, dtype="i4"), np.zeros(3, "i4")
    assert call(Operator("aclnnMine", UNARY, compute, check=check), x, out) == acl.ACLNN_ERR_INNER
    assert words in acl.aclGetRecentErrMsg() and not out.any()


def test_results_may_be_views_of_each_others_tensors():
    swap = Operator("aclnnSwap", {"a": Kind.UPDATED, "b": Kind.UPDATED}, lambda a, b: (b, a))
    a, b = np.zeros(2), np.ones(2)
    assert call(swap, a, b) == 0 and (a.tolist(), b.tolist()) == ([1, 1], [0, 0])


@linux_only
@pytest.mark.parametrize(
    ("text", "words"),
    [
        (None, "must be an existing .py file"),
        ("x = (", "ops.py:2: '(' was never closed"),
        ("\nOperator('neg', {}, print)", "ops.py:3: ValueError: an operator's name"),
        (NEGATION, "declares no operator"),
        (f"A = {NEGATION}\nB = [{NEGATION}]", "aclnnNeg is declared twice"),
        (f"A = {NEGATION.replace('Neg', 'Add')}", "aclnnAdd is built in"),
    ],
)
def test_a_bad_file_gets_one_line_and_no_sdk(text, words, tmp_path, capfd):
    if text:
        (tmp_path / "ops.py").write_text(IMPORTS + text)
    assert main(["sdk", str(tmp_path / "sdk"), "--operators", str(tmp_path / "ops.py")]) == 2
    assert words in capfd.readouterr().err and not (tmp_path / "sdk").exists()
    status, _, errors = run(capfd, EXAMPLES / "acl_median.cpp", f"--operators={tmp_path / 'ops.py'}")
    assert status == 2 and words in errors and errors.count("\n") == 1


@linux_only
def test_operators_are_only_for_aclnn_programs(tmp_path, capfd):
    option = "--operators", str(EXAMPLES / "acl_softmax/ops.py")
    assert run(capfd, *option, "--platform", "MT7004", EXAMPLES / "dsp_norms.c")[0] == 2
    assert run(capfd, *option, EXAMPLES / "rms_norm.py")[0] == 2
    assert main(["sdk", str(tmp_path), "--dsp-only", *option]) == 2


@linux_only
def test_every_kind_of_argument_arrives_from_c(tmp_path_factory):
    done = start(build(shared_sdk(tmp_path_factory), PROGRAMS / "acl_operators.cpp"), "echo")
    expected = [-3, 2**40, 0.25, 1, 0, 0.1, 2, 1, -5, -70000, -(2**35), 1.5, 1e-300, 4, 1]
    assert list(map(float, done.stdout.split()[1:-1])) == expected


@linux_only
def test_an_operator_that_raises_fails_a_program_that_never_waits(tmp_path_factory):
    done = start(build(shared_sdk(tmp_path_factory), PROGRAMS / "acl_operators.cpp"), "broken")
    assert done.returncode == 1 and "aclnnBroken failed: ZeroDivisionError" in done.stderr
    assert "(acl_declared.py:" in done.stderr


@linux_only
def test_queued_work_ends_before_any_exit_handler_runs(tmp_path_factory):
    done = start(build(shared_sdk(tmp_path_factory), PROGRAMS / "acl_operators.cpp"), "exit_while_busy")
    assert (done.returncode, done.stderr) == (0, "computed\nexiting\n")


@linux_only
def test_libraries_refuse_an_operator_whose_parameters_have_changed(tmp_path):
    operators, source = tmp_path / "ops.py", tmp_path / "p.c"
    operators.write_text(f"{IMPORTS}A = {NEGATION}")
    assert main(["sdk", str(tmp_path / "sdk"), "--operators", str(operators)]) == 0
    operators.write_text(f"{IMPORTS}A = {NEGATION.replace('INPUT', 'DOUBLE')}")
    source.write_text('#include "acl/acl.h"\nint main(void) { return aclInit(0) != 0; }')
    done = start(build(tmp_path / "sdk", source))
    assert done.returncode == 1 and "built for aclnnNeg(INPUT, OUTPUT)" in done.stderr


@linux_only
def test_the_softmax_example(capfd):
    operators = EXAMPLES / "acl_softmax/ops.py"
    status, printed, errors = run(capfd, "--operators", operators, EXAMPLES / "acl_softmax/main.c")
    powers = np.exp([[1, 2, 3], [0, 0, -1]])
    assert (status, errors) == (0, "")
    np.testing.assert_allclose(np.loadtxt(printed.splitlines()), powers / powers.sum(1, keepdims=True), atol=1e-4)
