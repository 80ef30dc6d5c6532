"""The Ascend product that calls are checked against."""

from tilefold.acl.status import Refusal
from tilefold.chips import platforms

SUPPORTED = "A2, A3, Ascend910A or Ascend910B"


def current_product(name: str | None = None) -> platforms.Ascend:
    try:
        platform = platforms.choose(name)
    except ValueError as error:
        raise Refusal(f"{str(error).partition(';')[0]}; use {SUPPORTED}") from None
    if not isinstance(platform, platforms.Ascend):
        raise Refusal(f"platform {platform.name} is a DSP, not an Ascend product; use {SUPPORTED}")
    return platform


def has_bfloat16(product: platforms.Ascend) -> bool:
    return product.series in ("A2", "A3", "950")
