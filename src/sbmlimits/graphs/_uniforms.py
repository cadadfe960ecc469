"""NumPy's uniform numbers and their logarithms, faster.

Its generator, PCG64, takes a 128-bit state s to A s + c, and each draw waits for the last. Many steps at once are a
map of the same form, so a row of consecutive states can leap ahead together, in vector code.
"""

import math

import numpy as np

from sbmlimits.compiled import kernel

_LANES = 64
_MULTIPLIER = tuple(map(np.uint64, divmod(0x2360ED051FC65DA44385DF649FCCF645, 2**64)))
_ZERO, _ONE, _HALF, _LOW_HALF = map(np.uint64, (0, 1, 32, 2**32 - 1))
ROUGHNESS = 1e-12  # a bound on the relative error of `rough_logs`
_FRACTION_BITS = np.uint64(52)
_ROOT_HALF, _UNIT, _TWO_TO_52 = np.array([math.sqrt(0.5), 1, 2**52]).view(np.uint64)
Wide = tuple[np.uint64, np.uint64]  # the high and the low word


def uniforms(rng: np.random.Generator, out: np.ndarray) -> np.ndarray:
    """`rng.random(out=out)`, for a generator from `default_rng`."""
    bits: np.random.PCG64 = rng.bit_generator  # type: ignore[assignment]
    now = bits.state["state"]
    _fill(np.array([*divmod(now["state"], 2**64), *divmod(now["inc"], 2**64)], np.uint64), out)
    bits.advance(len(out))
    return out


@kernel(inline="always")
def _affine(a: Wide, s: Wide, c: Wide) -> Wide:
    """a s + c modulo 2^128, from products of half words."""
    a0, a1, s0, s1 = a[1] & _LOW_HALF, a[1] >> _HALF, s[1] & _LOW_HALF, s[1] >> _HALF
    middle = a1 * s0 + (a0 * s0 >> _HALF)
    carried = a1 * s1 + (middle >> _HALF) + (a0 * s1 + (middle & _LOW_HALF) >> _HALF)
    low = a[1] * s[1] + c[1]
    return carried + a[0] * s[1] + a[1] * s[0] + c[0] + np.uint64(low < c[1]), low


@kernel
def _fill(words: np.ndarray, out: np.ndarray) -> None:
    state, increment = (words[0], words[1]), (words[2], words[3])
    leap, shift = (_ZERO, _ONE), (_ZERO, _ZERO)
    highs, lows = np.empty(_LANES, np.uint64), np.empty(_LANES, np.uint64)
    for lane in range(_LANES):
        highs[lane], lows[lane] = state = _affine(_MULTIPLIER, state, increment)
        leap, shift = _affine(_MULTIPLIER, leap, (_ZERO, _ZERO)), _affine(_MULTIPLIER, shift, increment)
    for start in range(0, len(out), _LANES):
        row = out[start : start + _LANES]
        for lane in range(len(row)):
            high, low = highs[lane], lows[lane]
            mixed, turn = high ^ low, high >> np.uint64(58)
            row[lane] = np.int64((mixed >> turn | mixed << (-turn & np.uint64(63))) >> np.uint64(11)) * 2.0**-53
            highs[lane], lows[lane] = _affine(leap, (high, low), shift)


@kernel(fastmath={"contract"})
def rough_logs(chances: np.ndarray) -> np.ndarray:
    """ln(1 - chances) in vector code, which NumPy has only for AVX-512.

    With 1 - chance = m 2^e and m within a factor sqrt 2 of 1, it is e ln 2 + 2 artanh((m - 1) / (m + 1)).
    """
    logs = np.empty_like(chances)
    for k in range(len(chances)):
        bits = np.float64(1 - chances[k]).view(np.uint64)
        biased = bits + (_UNIT - _ROOT_HALF) >> _FRACTION_BITS
        m = np.uint64(bits + _UNIT - (biased << _FRACTION_BITS)).view(np.float64)
        e = np.uint64(biased | _TWO_TO_52).view(np.float64) - (2**52 + 1023)  # AVX2 cannot convert 64-bit integers
        z, series = (m - 1) / (m + 1), 0.0
        for power in range(15, 0, -2):
            series = series * (z * z) + 2 / power
        logs[k] = e * math.log(2) + z * series
    return logs
