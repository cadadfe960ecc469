"""Longer steps for expectation maximisation, whose own are tiny near a threshold."""

import numpy as np


class Stride:
    """Lengthens the steps of positive parameters, up to `longest` times, for as long as they point the same way."""

    def __init__(self, longest: float) -> None:
        self._longest, self._length, self._last_step = longest, 1.0, np.zeros(1)

    def onward(self, old: np.ndarray, new: np.ndarray) -> np.ndarray:
        """Where the step from `old` to `new` ends. It is not normalised."""
        step = np.sqrt(new) - np.sqrt(old)
        steady = (step * self._last_step).sum() > 0.8 * np.linalg.norm(step) * np.linalg.norm(self._last_step)
        self._length, self._last_step = min(1.5 * self._length, self._longest) if steady else 1.0, step
        return new * np.clip((new / old) ** (self._length - 1), 0.7, 1 / 0.7)
