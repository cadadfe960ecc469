"""Phases: which fixed points exist, which one belief propagation reaches, and which one is optimal."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache
from itertools import pairwise
from typing import Any

import numpy as np

from sbmlimits.errors import InputError, located
from sbmlimits.models import Hidden, Model, SideInfo
from sbmlimits.parameters import Parameter, checked, checked_or_none
from sbmlimits.theory.evolution import Evolution, described
from sbmlimits.theory.gaussian import Recursion
from sbmlimits.theory.roots import root
from sbmlimits.theory.solver import PUSH, Outcome, Solver, check_solvable, solver_for
from sbmlimits.theory.transition import Thresholds, thresholds

_END = Parameter("an end of the range", "number", "", low=-math.inf)
_JUMP = 0.03  # of the class entropy: two fixed points that differ by less information are one
_RESOLUTION = 1.5e-3  # of a threshold at finite degree, relative to it
_STRIDE, _STRIDES = 25, 16  # iterations between looks at a run, and how many looks
_SCAN = 7


@dataclass(frozen=True)
class Phase:
    """`name` is easy, hard, impossible or smooth. `bp` is what belief propagation reaches, and `best` any algorithm."""

    name: str
    bp: Evolution
    best: Evolution


def phase(model: Model, side: SideInfo | None = None, n: int | None = None, seed: int = 0) -> Phase:
    """Set the uninformed against the informed start, and choose between their ends by the Bethe free energy.

    Hard: a better fixed point is optimal, and belief propagation misses it. Impossible: no algorithm reaches a
    low-error one. In the other two, belief propagation is optimal: easy where the graph alone reveals the classes, and
    smooth where it only sharpens what side information or degrees say.

    Parameters
    ----------
    model, side, n, seed
        As in `density_evolution`.

    Returns
    -------
    Phase

    Examples
    --------
    >>> found = sl.phase(sl.Planted(5, 0, 14))
    >>> found.name, round(found.bp.error, 2), round(found.best.error, 2)
    ('hard', 0.8, 0.08)
    """
    solver = solver_for(model, side, checked_or_none("n", n), seed=checked("seed", seed))
    start = solver.run(0, None)
    bp, reached = described(model, solver, start), solver.broken(start) or start
    informed = solver.run(1, None)
    if informed.converged and informed.information - reached.information > _JUMP * solver.entropy:
        if solver.free_energy(informed) < solver.free_energy(reached):
            return Phase("hard", bp, described(model, solver, informed, informed=True))
        return Phase("impossible", bp, bp)
    detectable = model.within_sides().kesten_stigum(n) > 1
    if solver.silent and model.groups > 1:
        return Phase("easy" if detectable and not bp.stable else "impossible", bp, bp)
    if isinstance(model, Hidden):
        name = thresholds(model.fraction, side, model.degree).phase(model.lambda_)
        return Phase("impossible" if name == "hard" else name, bp, bp)
    if isinstance(solver, Recursion) and (turns := solver.turning_points()):
        return Phase("easy" if start.state > turns[0] else "impossible", bp, bp)
    return Phase("easy" if detectable else "smooth", bp, bp)


def thresholds_along(
    family: Callable[[float], Any],
    low: float,
    high: float,
    side: SideInfo | None = None,
    n: int | None = None,
    seed: int = 0,
) -> Thresholds:
    """The three thresholds of a family of models with one parameter x, along which recovery only eases or only hardens.

    At `dynamic` the informed start first keeps a low error, at `it` that fixed point becomes optimal, and at `bp`
    belief propagation reaches it. They are good to 1e-5 in the Gaussian limit, and to 0.5% at finite degree.

    Parameters
    ----------
    family
        From x to a model, or to a pair of a model and its side information.
    low, high
        The range of x to search. A threshold outside it is None.
    side, n, seed
        As in `density_evolution`.

    Returns
    -------
    Thresholds

    Examples
    --------
    >>> found = sl.thresholds_along(lambda mu: sl.Symmetric(mu, groups=10), 5, 12)
    >>> round(found.dynamic, 4), round(found.it, 4), round(found.bp, 4)
    (8.7565, 8.8402, 10.0)
    """
    (low, high), n = sorted(map(_END.check, (low, high))), checked_or_none("n", n)
    if not callable(family) or low == high:
        raise InputError("thresholds_along takes a function from x to a model, and two different ends of a range")

    @cache
    def setting(x: float) -> tuple[Model, SideInfo | None]:
        with located(f"at {x:g}"):
            made = family(x)
            made = made if isinstance(made, tuple) else (made, side)
            check_solvable(made[0], made[1], n)
        return made if made[1] is not None and made[1].informative else (made[0].within_sides(), None)

    @cache
    def solver(x: float) -> Any:
        return solver_for(*setting(x), n, seed=checked("seed", seed), pools=2, size=2**16, standard_error=1)

    scan = np.linspace(low, high, _SCAN).tolist()
    if all(isinstance(solver(x), Recursion) for x in scan):
        return replace(_along_recursion(solver, scan), span=(low, high))
    return replace(_Hysteresis(solver, lambda x: setting(x)[0].kesten_stigum(n), scan).thresholds(), span=(low, high))


def _crossing(function: Callable[[float], float], scan: list[float], tolerance: float) -> float | None:
    """The one place where the function changes sign, if there is any."""
    brackets = [(a, b) for a, b in pairwise(scan) if (function(a) > 0) != (function(b) > 0)]
    if len(brackets) > 1:
        raise InputError(f"recovery both eases and hardens in this range; end it near {brackets[0][1]:g}")
    return root(function, *brackets[0], tolerance) if brackets else None


def _along_recursion(recursion: Callable[[float], Recursion], scan: list[float]) -> Thresholds:
    """A run is stuck while the peak of v / step(v) is above 1. A second fixed point exists once the dip is below."""

    @cache
    def fold(x: float) -> tuple[float, float, bool]:
        """The peak, the dip, and whether they differ. Where they do not, both are the flattest place."""
        at = recursion(x)
        if not at.gain:
            return 1e9, 1e9, False
        turns = [0.0] * at.silent + at.turning_points()
        pairs = [(at.load(a), at.load(b)) for a, b in pairwise(turns) if at.load(a) > at.load(b)]
        if pairs:
            return *max(pairs), True
        grid = np.geomspace(1e-2, 1e2, 40)
        flattest = 0.0 if at.silent else grid[np.diff(np.log([at.load(v) for v in grid])).argmin()]
        return at.load(flattest), at.load(flattest), False

    def advantage(x: float) -> float:
        ends = recursion(x).fixed_points()
        stuck, free = (ends[0], ends[-1]) if len(ends) > 1 else (None, None)
        if stuck is None or free is None or fold(x)[0] <= 1:
            return -1 if fold(x)[1] > 1 else 1
        return recursion(x).potential(stuck.variance) - recursion(x).potential(free.variance)

    rising = fold(scan[0])[0] > fold(scan[-1])[0]
    worst, hardest = scan[0 if rising else -1], None
    if fold(worst)[2] or recursion(worst).silent:
        hardest = "easy" if fold(worst)[0] < 1 else "hard" if advantage(worst) > 0 else "impossible"
    bp, dynamic = (_crossing(lambda x, end=end: fold(x)[end] - 1, scan, 1e-9) for end in (0, 1))  # type: ignore[misc]
    if bp is not None and recursion(bp).silent and not fold(bp)[2]:
        return Thresholds(bp, bp, bp, rising, continuous=True)
    bp, dynamic = (x if x is not None and fold(x)[2] else None for x in (bp, dynamic))
    inside = [x for x in (scan[0], scan[-1]) if fold(x)[2] and fold(x)[0] > 1 > fold(x)[1]]
    ends = sorted([*inside, *(x for x in (bp, dynamic) if x is not None)])
    if len(ends) < 2:
        return Thresholds(bp, None, dynamic, rising, hardest=hardest)
    margin = 1e-6 * (ends[-1] - ends[0])
    it = _crossing(advantage, [ends[0] + margin, ends[-1] - margin], 1e-9)
    # Next to the end of a transition, the free energies differ by less than rounding.
    return Thresholds(
        bp, sum(ends) / 2 if it is None and not inside else it, dynamic, rising, jumps=True, hardest=hardest
    )


class _Hysteresis:
    """Finds where the two starts end apart, and bisects for the ends of that stretch.

    Density evolution is monotone: a run from the informed start only falls and one from the uninformed only climbs,
    so two that have met stay together, and an end at one x is a valid start further on in its direction.
    """

    def __init__(
        self, solver: Callable[[float], Solver], stability: Callable[[float], float], scan: list[float]
    ) -> None:
        self.solver, self.scan = solver, scan
        self.found: dict[float, tuple[Outcome, Outcome]] = {}
        self.in_transit: dict[float, bool] = {}
        silent = all(solver(x).silent for x in scan)
        # Past the first instability there may be further ones, within the groups that it has found.
        self.push = PUSH if silent and all(stability(x) > 1 for x in scan) else 0.0
        self.silent = silent and not self.push
        self.kesten_stigum = _crossing(lambda x: stability(x) - 1, scan, 1e-10) if self.silent else None
        self.unstable = lambda x: self.silent and stability(x) > 1
        if self.silent:
            self.rising, weakest = stability(scan[-1]) > stability(scan[0]), min(scan, key=stability)
            if weakest != (end := scan[0 if self.rising else -1]) and self.is_split(end):
                raise InputError(f"recovery both eases and hardens in this range; end it near {weakest:g}")
        else:
            self.rising = sum(end.information for end in self.ends(scan[-1])) > sum(
                end.information for end in self.ends(scan[0])
            )

    def ends(self, x: float) -> tuple[Outcome, Outcome]:
        """Of the uninformed and of the informed start, once they have met or both have stalled."""
        if x not in self.found:
            solver = self.solver(x)
            runs = [solver.run(start, 0 if self.silent and not start else _STRIDE) for start in (self.push, 1)]
            moving = [not self.silent, True]
            for _ in range(_STRIDES):
                if runs[1].information - runs[0].information < _JUMP * solver.entropy / 2 or not any(moving):
                    break
                for start in (start for start in (0, 1) if moving[start]):
                    before, runs[start] = runs[start], solver.run(0, _STRIDE, runs[start])
                    levels = [np.mean(run.trace()["information"]) for run in (before, runs[start])]
                    moving[start] = (levels[1] - levels[0]) * (-1) ** start > 1e-4 * solver.entropy
            self.found[x], self.in_transit[x] = (runs[0], runs[1]), any(moving)
        return self.found[x]

    def is_split(self, x: float) -> bool:
        low, high = self.ends(x)
        return high.information - low.information > _JUMP * self.solver(x).entropy

    def is_resolved(self, a: float, b: float) -> bool:
        return abs(b - a) <= _RESOLUTION * max(abs(a + b) / 2, (self.scan[-1] - self.scan[0]) / 20)

    def edge(self, inside: float, outside: float, holds: Callable[[float], bool]) -> float | None:
        if holds(outside):
            return None
        while not self.is_resolved(inside, outside):
            middle = (inside + outside) / 2
            inside, outside = (middle, outside) if holds(middle) else (inside, middle)
        return (inside + outside) / 2

    def a_split(self) -> float | None:
        """On the scan or else, by bisection, where the information rises most steeply."""
        if self.silent:
            hardest = self.scan[-1 if self.rising else 0] if self.kesten_stigum is None else self.kesten_stigum
            x = hardest if self.kesten_stigum is None else hardest * (1 - 2 * _RESOLUTION * (1 if self.rising else -1))
            return x if not self.unstable(x) and self.is_split(x) else None
        while True:
            points = sorted({*self.scan, *self.found})
            if split := [x for x in points if self.is_split(x)]:
                return split[len(split) // 2]
            rises = {
                (a, b): abs(self.ends(a)[1].information - self.ends(b)[1].information) for a, b in pairwise(points)
            }
            a, b = max(rises, key=lambda pair: rises[pair] / math.sqrt(pair[1] - pair[0]))
            if self.is_resolved(a, b) or rises[a, b] < 2 * _JUMP * self.solver(a).entropy:
                return None
            self.ends((a + b) / 2)

    def thresholds(self) -> Thresholds:
        inside, bound = self.a_split(), self.kesten_stigum
        if inside is None:
            short = "easy" if self.push else "impossible" if self.silent else None
            return Thresholds(bound, bound, bound, self.rising, continuous=bound is not None, hardest=short)
        hardest, easiest = self.scan[:: (_SCAN - 1) * (1 if self.rising else -1)]
        dynamic = self.edge(inside, self._nearest_whole(inside, hardest), self.is_split)
        bp = bound if self.silent else self.edge(inside, self._nearest_whole(inside, easiest), self.is_split)
        split = sorted((x for x in self.found if self.is_split(x)), reverse=not self.rising)
        split = [x for x in split if not self.in_transit[x]] or split  # only a fixed point has a free energy

        @cache
        def advantage(x: float) -> float:
            stuck, free = (float(self.solver(x).free_energy(end)) for end in self.ends(x))
            return stuck - free

        # The advantage is nearly linear in x, so a few secants find its zero.
        first, last = split[0], split[-1]
        if bp is None and self.is_split(easiest):
            last = easiest
        it = None
        if advantage(first) < 0 < advantage(last):
            for _ in range(4):
                it = first + (last - first) * advantage(first) / (advantage(first) - advantage(last))
                if not self.is_split(it):
                    break
                first, last = (it, last) if advantage(it) < 0 else (first, it)
        elif dynamic is not None and bp is not None:  # the stretch is too short to show a change of sign
            it = first if min(advantage(first), advantage(last)) > 0 else (dynamic + bp) / 2
        short = "hard" if it is None and dynamic is None and advantage(first) > 0 else "impossible"
        return Thresholds(bp, it, dynamic, self.rising, jumps=True, hardest=short)

    def _nearest_whole(self, inside: float, end: float) -> float:
        """The nearest known x towards `end` at which the two starts meet; failing that, the end."""
        between = [x for x in self.found if (x - inside) * (end - inside) > 0 and not self.is_split(x)]
        return min(between, key=lambda x: abs(x - inside), default=end)
