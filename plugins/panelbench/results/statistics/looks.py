"""Alpha spending for runs that are compared again after they have been enlarged."""

LATER_LOOK_ALPHA_FRACTION = 0.1
"""Each look after the first gets this fraction of the first look's alpha: 5% + 4 * 0.5% is 7% over five looks."""


def adjust_level(level: float, look: int) -> float:
    """Return the confidence level to use in place of `level` at the 1-based `look`."""
    return level if look == 1 else 1 - (1 - level) * LATER_LOOK_ALPHA_FRACTION
