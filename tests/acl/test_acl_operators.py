"""The operators other than the medians, against PyTorch."""

from itertools import product

import numpy as np
import pytest
import torch

import samples
from acl_tools import PROGRAMS, build, shared_sdk, start
from reference import BF16
from tilefold import acl
from vendor_tools import EXAMPLES, linux_only, run

TYPES = [np.dtype(name) for name in ("?", "u1", "i1", "i2", "i4", "i8", "f2", BF16, "f4", "f8")]


def torch_type(dtype):
    return getattr(torch, np.dtype(dtype).name)


def tensor(x):
    if x.dtype == BF16:
        return torch.from_numpy(x.astype("f4")).to(torch.bfloat16)
    return torch.from_numpy(x.copy())


def values(dtype, shape, seed=0):
    """Numbers that every type of their sign can hold, in a reversed view."""
    x = np.random.default_rng(seed).uniform(-100, 100, shape)
    return samples.laid_out(
        np.asarray(x > 0 if dtype == "?" else abs(x) if dtype == "u1" else x).astype(dtype), "reversed"
    )


def strided(shape, dtype):
    return samples.laid_out(np.zeros(shape, dtype), "every other")


def call(name, *arguments):
    status, size, executor = getattr(acl, f"aclnn{name}GetWorkspaceSize")(*arguments)
    return status or getattr(acl, f"aclnn{name}")(np.empty(size, "u1"), size, executor, None)


def agrees(name, arguments, out, in_pytorch, **tolerances):
    """We refuse what PyTorch refuses, and otherwise `out` is its result. Returns whether the call ran."""
    try:
        expected = in_pytorch()
    except (RuntimeError, IndexError):
        assert call(name, *arguments) == acl.ACLNN_ERR_PARAM_INVALID
        return False
    assert call(name, *arguments) == 0, acl.aclGetRecentErrMsg()
    torch.testing.assert_close(tensor(out), expected, equal_nan=True, **tolerances)
    return True


@pytest.mark.parametrize(("name", "function"), [("ReduceSum", torch.sum), ("Mean", torch.mean)])
class TestFolds:
    @pytest.mark.parametrize(
        ("source", "dtype"),
        [
            ("f4", "f4"),
            ("f2", "f4"),
            (BF16, BF16),
            ("f4", "f2"),
            ("i1", "i1"),
            ("i4", "f8"),
            ("f4", "i4"),
            ("?", "i8"),
            ("i1", "?"),
        ],
    )
    def test_types(self, name, function, source, dtype):
        x, out = values(source, (3, 20)), strided(3, dtype)
        agrees(name, (x, [1], False, dtype, out), out, lambda: function(tensor(x), [1], dtype=torch_type(dtype)))

    @pytest.mark.parametrize("keep", [False, True])
    @pytest.mark.parametrize(
        ("shape", "dims"), [((2, 3, 4), [-1, 0]), ((2, 3), []), ((), []), ((), [-1]), ((0, 3), [0]), ((0, 3), [1])]
    )
    def test_dimensions(self, name, function, shape, dims, keep):
        x = values("f4", shape)
        expected = function(tensor(x), dims, keep)
        out = strided(tuple(expected.shape), "f4")
        assert agrees(name, (x, dims, keep, "f4", out), out, lambda: expected)


def test_a_sum_wraps():
    x, out = np.full(3, 2**62, "i8"), strided((), "i8")
    assert agrees("ReduceSum", (x, [0], False, "i8", out), out, lambda: tensor(x).sum())


@pytest.mark.parametrize(("dtype", "index"), [("f4", "i8"), (BF16, "i4"), ("u1", "i4"), ("?", "i8")])
@pytest.mark.parametrize(
    ("shape", "dim", "keep"), [((4, 9), -1, False), ((4, 9), 0, True), ((), 0, True), ((0, 3), 1, False)]
)
def test_arg_max_takes_the_first_tie_or_nan(dtype, index, shape, dim, keep):
    x = samples.laid_out(samples.values(dtype, shape, "few values", 0.1), "reversed")
    out = strided(tuple(torch.zeros(shape).argmax(dim, keep).shape), index)
    ran = agrees("ArgMax", (x, dim, keep, out), out, lambda: tensor(x).argmax(dim, keep).to(torch_type(index)))
    assert ran or dtype == "?"


def test_cast_and_copy_between_all_types():
    for source, dtype in product([*TYPES, np.dtype("u2")], repeat=2):
        x, out, wider = abs(values("i1", (2, 5))).astype(source), strided((2, 5), dtype), strided((3, 2, 5), dtype)
        x = values(source, (2, 5)) if source in TYPES and dtype in TYPES else x
        expected = tensor(x).to(torch_type(dtype))
        assert call("Cast", x, dtype, out) == call("InplaceCopy", wider, x) == 0
        assert tensor(out).tolist() == expected.tolist() and tensor(wider).tolist() == [expected.tolist()] * 3


@pytest.mark.parametrize("dtype", ["f2", BF16, "f4", "?"])
def test_cast_of_edges(dtype):
    x = np.array([np.nan, -np.inf, 1e300, 1e-8, -0.0, 1 + 2**-11 + 2**-40, 1 + 2**-8 + 2**-40])
    out = strided(7, dtype)
    assert agrees("Cast", (x, dtype, out), out, lambda: tensor(x).to(torch_type(dtype)), rtol=0, atol=0)


@pytest.mark.parametrize("shapes", [((2, 1, 5), (3, 1)), ((5,), ()), ((), ())])
def test_add_promotes_every_pair_of_types(shapes):
    for first, second in product(TYPES, repeat=2):
        a, b = values(first, shapes[0]), values(second, shapes[1], 1)
        expected = tensor(a) + tensor(b)
        dtype = next(dtype for dtype in TYPES if torch_type(dtype) == expected.dtype)
        out = strided(tuple(expected.shape), dtype)
        assert call("Add", a, b, 1, out) == 0
        torch.testing.assert_close(tensor(out), expected, rtol=0, atol=0, msg=f"{first} + {second}")


@pytest.mark.parametrize("alpha", [1, -3, 300, 0.5, 1.0, True, False])
@pytest.mark.parametrize(
    ("dtype", "other"), [("f4", "f8"), ("f2", "i1"), ("i1", "i1"), ("u1", "?"), ("i4", "f4"), ("?", "?")]
)
def test_alpha_and_adding_in_place(dtype, other, alpha):
    a, b, out = values(dtype, (3, 4)), values(other, 4, 1), strided((3, 4), dtype)
    agrees("Add", (a, b, alpha, out), out, lambda: torch.add(tensor(a), tensor(b), alpha=alpha, out=tensor(out)))
    agrees("InplaceAdd", (a, b, alpha), a, lambda: tensor(a).add_(tensor(b), alpha=alpha))


X = np.ones((2, 3), "f4")


@pytest.mark.parametrize(
    ("name", "arguments", "words"),
    [
        ("ReduceSum", (X, [2], False, "f4", strided(2, "f4")), "from -2 to 1"),
        ("ReduceSum", (X, [1, -1], False, "f4", strided(2, "f4")), "twice"),
        ("ReduceSum", (X, 1, False, "f4", strided(2, "f4")), "list or a tuple"),
        ("Mean", (X, [1], True, "f4", strided(2, "f4")), "needs (2, 1)"),
        ("Mean", (X, [1], False, "f8", strided(2, "f4")), "must be float64"),
        ("ArgMax", (X, 1, False, strided(2, "i2")), "int32 or int64"),
        ("ArgMax", (X[:, :0], 1, False, strided(2, "i8")), "length 0"),
        ("Cast", (X, "f2", strided(6, "f2")), "must have self's"),
        ("Cast", (X.astype("c8"), "f4", strided((2, 3), "f4")), "complex64"),
        ("InplaceCopy", (strided(3, "f4"), X), "broadcast to (2, 3)"),
        ("Add", (X, X.T, 1, strided((2, 3), "f4")), "do not broadcast"),
        ("InplaceAdd", (X, X[0], 1), "not the same view"),
        ("InplaceAdd", (strided(2, "u4"), strided(2, "u4"), 1), "only aclnnCast"),
    ],
)
def test_refusals(name, arguments, words):
    assert call(name, *arguments) == acl.ACLNN_ERR_PARAM_INVALID and words in acl.aclGetRecentErrMsg()


def test_bfloat16_needs_a_product_that_has_it():
    assert acl.aclnnCastGetWorkspaceSize(X, BF16, np.empty((2, 3), BF16), platform="Ascend310P3")[0] == 161002
    assert acl.aclnnCastGetWorkspaceSize(X, "f2", np.empty((2, 3), "f2"), platform="Ascend310P3")[0] == 0


@linux_only
def test_each_operator_from_c(tmp_path_factory):
    done = start(build(shared_sdk(tmp_path_factory), PROGRAMS / "acl_operators.cpp"), "built_in", TILEFOLD_STRICT="1")
    assert (done.returncode, done.stderr) == (0, "")
    printed = {name: list(map(float, numbers)) for name, *numbers in map(str.split, done.stdout.splitlines()[:-1])}
    data = torch.arange(24) * 7 % 24 * 0.75 - 8
    x, column = data.as_strided((4, 3, 2), (1, 4, 12)), data.as_strided((3, 1), (5, 1), 2)
    expected = {
        "sum": x.sum((-1, 0), dtype=torch.float64),
        "mean": x.mean(),
        "argmax": x.argmax(-2).T,
        "cast": x.to(torch.int16),
        "add": x.add(column, alpha=-2),
        "copy_and_add": column.add(x, alpha=0.5),
        "cat": torch.cat([column, data[:6].view(3, 2)], 1),
    }
    assert printed == {name: result.flatten().tolist() for name, result in expected.items()}


@linux_only
def test_the_pipeline_example(capfd):
    status, printed, errors = run(capfd, EXAMPLES / "acl_pipeline.cpp")
    assert (status, errors) == (0, "")
    assert printed == "clip 0 is class 2\nclip 1 is class 1\n"
