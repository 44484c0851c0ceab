"""Randomness keyed by place: every draw is a hash of a key and of what the draw is for."""

from hornbeam._jit import inline
from hornbeam._jit.simd import Lanes, to_long

_MASK = (1 << 62) - 1

# What a draw is for. Each purpose has a stream of its own.
CHILD, TIE, COLUMN, THRESHOLD, TREE, SAMPLE, ROOT = range(7)


@inline
def random_bits(key: int, purpose: int, index: Lanes) -> Lanes:
    """62 random bits, from a multiply-and-shift mixer. Distinct indices give distinct draws.

    Masking after each product makes Python's integers agree with the machine's.
    """
    bits = (int(key) + (to_long(index) * 8 + purpose + 1) * 0x1E3779B97F4A7C15) & _MASK
    bits = ((bits ^ bits >> 30) * 0x3F58476D1CE4E5B9) & _MASK
    bits = ((bits ^ bits >> 27) * 0x14D049BB133111EB) & _MASK
    return bits ^ bits >> 31


@inline
def uniform(key: int, purpose: int, index: Lanes) -> Lanes:
    """A draw from [0, 1)."""
    return (random_bits(key, purpose, index) >> 9) * 2.0**-53
