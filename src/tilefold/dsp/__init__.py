"""The FT DSP library's Reduce operator, on NumPy arrays."""

from tilefold.dsp.functions import pair as _pair
from tilefold.dsp.parameter import ReduceParameter, pack_parameter
from tilefold.dsp.rules import DspError, DspWarning

i8_reduce_s, i8_reduce_p = _pair("i8")
i16_reduce_s, i16_reduce_p = _pair("i16")
i32_reduce_s, i32_reduce_p = _pair("i32")
hp_reduce_s, hp_reduce_p = _pair("hp")
fp_reduce_s, fp_reduce_p = _pair("fp")
dp_reduce_s, dp_reduce_p = _pair("dp")

__all__ = [
    "DspError",
    "DspWarning",
    "ReduceParameter",
    "dp_reduce_p",
    "dp_reduce_s",
    "fp_reduce_p",
    "fp_reduce_s",
    "hp_reduce_p",
    "hp_reduce_s",
    "i8_reduce_p",
    "i8_reduce_s",
    "i16_reduce_p",
    "i16_reduce_s",
    "i32_reduce_p",
    "i32_reduce_s",
    "pack_parameter",
]

for _name in __all__:
    globals()[_name].__module__ = __name__  # so that pickles outlive a move of the private modules
