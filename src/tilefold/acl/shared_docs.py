"""The paragraphs that the docstrings share. Both phases of an operator show one example, which has its name."""

from tilefold.docstrings import parameters_in, sharing

_PARAMETERS = """
self : ndarray
    The input.
selfRef : ndarray
    The array that is changed in place.
src : ndarray
    The values to copy. They are broadcast, and converted to the type of `selfRef`.
other : ndarray
    The values to add, with PyTorch's broadcasting and promotion of types.
alpha : number
    Multiplies `other`. A sum of integers takes no float here.
dim : int
    The axis to work along.
dims : sequence of int
    The axes to reduce. An empty list means all.
keepDim : bool
    Whether `dim` stays in the result, with length 1.
keepDims : bool
    Whether the reduced axes stay in the result, with length 1.
dtype : dtype
    The result's type, which `out` must have.
out : ndarray
    Receives the result when the operator is launched.
valuesOut : ndarray
    Receives the medians when the operator is launched.
indicesOut : ndarray
    Receives their indices along `dim`.
platform : str, optional
    The product whose rules apply, such as "A3". See :doc:`/docs/aclnn`.
operator : Operator
    The operator's declaration.
workspace : ndarray or None
    Contiguous memory of at least `workspaceSize` bytes. It may be None if that is 0.
workspaceSize : int
    The size that the first phase gave.
executor : object
    The executor that the first phase gave. A launch consumes it.
stream : Stream or None
    The stream to queue the work on. With None the work is done at once.
"""

_RESULTS = {
    "planned": """\
status : int
    `ACLNN_SUCCESS`, or an error whose cause `tilefold.acl.aclGetRecentErrMsg` tells.
workspaceSize : int
    The bytes of workspace that the launch needs.
executor : object
    What to pass to the launch, or None after an error.""",
    "status": """\
int
    `ACLNN_SUCCESS`, or an error whose cause `tilefold.acl.aclGetRecentErrMsg` tells.""",
}


def _example(operator: str, setup: str, arguments: str, shown: str, output: str) -> str:
    return f"""\
>>> import numpy as np
>>> from tilefold import acl
>>> x = np.float32([[1, 8, 3], [4, 2, 6]])
>>> {setup}
>>> status, size, executor = acl.{operator}GetWorkspaceSize({arguments})
>>> acl.{operator}(np.empty(size, np.uint8), size, executor, None)
0
>>> {shown}
{output}"""


_EXAMPLES = {
    "aclnnNanMedianDim": _example(
        "aclnnNanMedianDim",
        setup="values, indices = np.empty(2, np.float32), np.empty(2, np.int64)",
        arguments="x, 1, False, values, indices",
        shown="values.tolist(), indices.tolist()",
        output="([3.0, 4.0], [2, 0])",
    ),
    "aclnnMedianDim": _example(
        "aclnnMedianDim",
        setup="values, indices = np.empty(2, np.float32), np.empty(2, np.int64)",
        arguments="x, 1, False, values, indices",
        shown="values.tolist(), indices.tolist()",
        output="([3.0, 4.0], [2, 0])",
    ),
    "aclnnNanMedian": _example(
        "aclnnNanMedian",
        setup="out = np.empty(1, np.float32)",
        arguments="x, out",
        shown="out.tolist()",
        output="[3.0]",
    ),
    "aclnnMedian": _example(
        "aclnnMedian",
        setup="out = np.empty(1, np.float32)",
        arguments="x, out",
        shown="out.tolist()",
        output="[3.0]",
    ),
    "aclnnReduceSum": _example(
        "aclnnReduceSum",
        setup="out = np.empty(2, np.float32)",
        arguments="x, [1], False, np.float32, out",
        shown="out.tolist()",
        output="[12.0, 12.0]",
    ),
    "aclnnMean": _example(
        "aclnnMean",
        setup="out = np.empty(3, np.float32)",
        arguments="x, [0], False, np.float32, out",
        shown="out.tolist()",
        output="[2.5, 5.0, 4.5]",
    ),
    "aclnnArgMax": _example(
        "aclnnArgMax",
        setup="out = np.empty(2, np.int64)",
        arguments="x, 1, False, out",
        shown="out.tolist()",
        output="[1, 2]",
    ),
    "aclnnCast": _example(
        "aclnnCast",
        setup="out = np.empty((2, 3), np.int32)",
        arguments="x, np.int32, out",
        shown="out.tolist()",
        output="[[1, 8, 3], [4, 2, 6]]",
    ),
    "aclnnInplaceCopy": _example(
        "aclnnInplaceCopy",
        setup="row = np.int32([7, 8, 9])",
        arguments="x, row",
        shown="x.tolist()",
        output="[[7.0, 8.0, 9.0], [7.0, 8.0, 9.0]]",
    ),
    "aclnnAdd": _example(
        "aclnnAdd",
        setup="out = np.empty_like(x)",
        arguments="x, np.ones_like(x), 10, out",
        shown="out.tolist()",
        output="[[11.0, 18.0, 13.0], [14.0, 12.0, 16.0]]",
    ),
    "aclnnInplaceAdd": _example(
        "aclnnInplaceAdd",
        setup="ones = np.ones_like(x)",
        arguments="x, ones, 10",
        shown="x.tolist()",
        output="[[11.0, 18.0, 13.0], [14.0, 12.0, 16.0]]",
    ),
    "own_operator": """\
>>> import numpy as np
>>> from tilefold import acl
>>> parameters = {"self": acl.Kind.INPUT, "out": acl.Kind.OUTPUT}
>>> square = acl.Operator("aclnnSquare", parameters, compute=lambda self: self * self)
>>> out = np.empty(3, np.float32)
>>> status, size, executor = acl.get_workspace_size(square, np.float32([1, 2, 3]), out)
>>> acl.launch(square, np.empty(size, np.uint8), size, executor, None)
0
>>> out.tolist()
[1.0, 4.0, 9.0]""",
}

documented = sharing(parameters_in(_PARAMETERS) | _RESULTS | _EXAMPLES)
