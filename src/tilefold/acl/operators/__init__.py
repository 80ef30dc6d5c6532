"""The operators that tilefold declares itself."""

from tilefold.acl.operators.elementwise import ADD, CAST, INPLACE_ADD, INPLACE_COPY
from tilefold.acl.operators.medians import MEDIAN, MEDIAN_DIM, NAN_MEDIAN, NAN_MEDIAN_DIM
from tilefold.acl.operators.reductions import ARG_MAX, MEAN, REDUCE_SUM

BUILT_IN = (
    NAN_MEDIAN_DIM,
    MEDIAN_DIM,
    NAN_MEDIAN,
    MEDIAN,
    REDUCE_SUM,
    MEAN,
    ARG_MAX,
    CAST,
    INPLACE_COPY,
    ADD,
    INPLACE_ADD,
)
