"""How each result follows a change of the input's scale and zero. That decides both its unit and how it is unpacked."""

from enum import Enum, auto

from tilefold.core.statistic import Output, Scale, Statistic


class Meaning(Enum):
    """What becomes of a result `r` when each of its `n` elements `x` becomes `a * x + b`, with `a` positive."""

    LEVEL = auto()  # a * r + b
    SPREAD = auto()  # a * r
    VARIANCE = auto()  # a**2 * r
    TOTAL = auto()  # a * r + n * b
    MAGNITUDE = auto()  # a * r, if b is 0
    SQUARES = auto()  # a**2 * r, if b is 0
    PRODUCT = auto()  # a**n * r, if b is 0
    SHAPE = auto()  # r, which is a float with no unit
    NUMBER = auto()  # r, which is a count or an index


_BY_SCALE = {Scale.SAME_RANGE: Meaning.LEVEL, Scale.INDEX: Meaning.NUMBER, Scale.COUNT: Meaning.NUMBER}

# The results whose scale does not tell, by the names of the statistic and of the result.
_BY_NAME = {
    ("std", "values"): Meaning.SPREAD,
    ("mad", "values"): Meaning.SPREAD,
    ("var", "values"): Meaning.VARIANCE,
    ("skew", "values"): Meaning.SHAPE,
    ("kurtosis", "values"): Meaning.SHAPE,
    ("sum", "values"): Meaning.TOTAL,
    ("asum", "values"): Meaning.MAGNITUDE,
    ("absmax", "values"): Meaning.MAGNITUDE,
    ("l2norm", "values"): Meaning.MAGNITUDE,
    ("sumsquare", "values"): Meaning.SQUARES,
    ("prod", "values"): Meaning.PRODUCT,
    ("sigma_clipped", "std"): Meaning.SPREAD,
    ("sigma_clipped", "lower"): Meaning.LEVEL,
    ("sigma_clipped", "upper"): Meaning.LEVEL,
}


def meaning_of(statistic: Statistic, output: Output) -> Meaning:
    if output.scale in _BY_SCALE:
        return _BY_SCALE[output.scale]
    if (statistic.name, output.name) not in _BY_NAME:
        raise NotImplementedError(f"{__name__} does not list the {output.name} of {statistic}")
    return _BY_NAME[statistic.name, output.name]
