"""The default search: two starts, then rounds of splitting every block, merging down again and annealing."""

import math
import os

import numpy as np

from sbmlimits.inference.mdl._communities import communities
from sbmlimits.inference.mdl._landscape import Landscape, Partition, merged, renumbered
from sbmlimits.inference.mdl._splits import power_iterate
from sbmlimits.inference.mdl._sweeps import LANES, NOISE_OFFSETS, SLOPE_ROWS, sweep
from sbmlimits.inference.mdl.length import MAX_BLOCKS

P = dict(res=3, steps=16, clip=2, tau=1, hot=1, ns=6, nm=3, hm=0.5, na=20, ha=1, rounds=2, f=1.4, v=0, top=1, lou=1, deg=1)
P.update(eval(f"dict({os.environ.get('P', '')})"))


def _cooling(hottest: float, warm_sweeps: int, cold_sweeps: int) -> np.ndarray:
    return np.concatenate([np.linspace(hottest, hottest / 3, warm_sweeps), np.zeros(cold_sweeps)])


class Search:
    """Fills `landscape.best`. With `groups`, it aims at exactly that many blocks."""

    def __init__(self, landscape: Landscape, groups: int | None, rng: np.random.Generator) -> None:
        self.landscape, self.groups, self.rng = landscape, groups, rng
        self.n, self.edges = landscape.coding.n, landscape.coding.edges
        self.noise = rng.gumbel(size=NOISE_OFFSETS + MAX_BLOCKS).astype(np.float32)
        self.degrees = landscape.coding.degrees.sum(axis=0)

    def run(self, effort: int) -> None:
        for _ in range(effort * min(max(10_000 // (self.edges + self.n), 1), 8)):
            starts = [self._from_one_block()] * P["top"] + [self._from_communities() for _ in range(P["lou"])]
            best = min(starts, key=lambda found: found.length)
            for _ in range(P["rounds"]):
                best = self._anneal(best)
                self._log("anneal", best)
                found = self._merge_down(self._split(best))
                best = min(best, found, key=lambda found: found.length)
            best = self._anneal(best)
            self._log("anneal", best)

    def _log(self, what, found):
        if P["v"]:
            import time
            print(f"{time.process_time():.3f} {what} B={found.groups} {found.length - self.landscape.best[1].length:.0f}")

    def _anneal(self, found):
        return min(found, self._relax(found.blocks, _cooling(P["ha"], P["na"], 5)), key=lambda found: found.length)

    def _from_one_block(self) -> Partition:
        best = found = self.landscape.best[1]
        while found.groups < min(self.n, MAX_BLOCKS):
            before, found = found, self._split(found)
            if found.groups >= max(self.groups or 1, min(32, math.sqrt(self.edges))) and found.length > best.length:
                break
            best = min(best, found, key=lambda found: found.length)
        return self._merge_down(found)

    def _from_communities(self) -> Partition:
        labels = communities(self.landscape.network, P["res"], self.rng)
        volumes = np.bincount(labels, self.degrees + 1)
        cap = min(math.isqrt(self.edges) + 1, MAX_BLOCKS // 4)
        order = np.argsort(volumes / np.bincount(labels), kind="stable")
        share = volumes.sum() / cap
        small = order[volumes[order] < share]
        into = cap + np.cumsum(volumes >= share)
        into[small] = np.minimum((np.cumsum(volumes[small]) - volumes[small]) // share, cap)
        blocks = renumbered(into[labels])
        if P["deg"] == 1:
            found = self._relax(blocks, _cooling(0, 0, 2))
            self._log("louvain", found)
            found = self._split(found)
        else:
            cuts = np.quantile(np.repeat(self.degrees, self.degrees), np.arange(1, P["deg"]) / P["deg"])
            found = self._relax(renumbered(blocks * P["deg"] + np.searchsorted(cuts, self.degrees)), _cooling(P["hot"], P["ns"], 2))
        while found.groups < (self.groups or 1):
            found = self._split(found)
        return self._merge_down(found)

    def _split(self, found: Partition) -> Partition:
        blocks, network = found.blocks, self.landscape.network
        values = self.rng.standard_normal(self.n * self.landscape.directions, np.float32)
        angle = self.rng.uniform(0, math.pi)
        mix = np.ones(2) if self.landscape.directions == 1 else np.array([math.cos(angle), math.sin(angle)])
        sums = np.empty(self.n, np.float32)
        power_iterate(network, blocks, values, sums, np.empty((found.groups, 3)), mix, P["steps"], float(P["clip"]), float(P["tau"]))
        values = sums + 1e-6 * self.rng.random(self.n)
        sizes = np.bincount(blocks)
        middles = np.bincount(blocks, values) / sizes
        middles[np.argsort(-sizes, kind="stable")[MAX_BLOCKS - found.groups :]] = np.inf
        found = self._relax(renumbered(2 * blocks + (values > middles.take(blocks))), _cooling(P["hot"], P["ns"], 2))
        self._log("split", found)
        return found

    def _merge_down(self, found: Partition) -> Partition:
        best, failures, floor = found, 0, self.groups or 1
        while found.groups > floor and (self.groups or failures < 2):
            pairs, lengths = self.landscape.merge_path(found.blocks, max(int(found.groups / P["f"]), floor))
            count = len(pairs) if self.groups else max(int(lengths.argmin()) + 1, found.groups // 25)
            found = self._relax(merged(found.blocks, pairs[:count]), _cooling(P["hm"], P["nm"], 2))
            self._log("merge", found)
            best, failures = (found, 0) if found.length < best.length else (best, failures + 1)
        return found if self.groups else best

    def _relax(self, blocks: np.ndarray, temperatures: np.ndarray) -> Partition:
        """Move nodes at each of these temperatures in turn."""
        landscape = self.landscape
        state, length = landscape.state(blocks)
        groups = len(state.own)
        if groups > 1:
            width = -(-groups // LANES) * LANES
            gains = np.zeros((len(state.counts) + SLOPE_ROWS, width), np.float32)
            gains[-SLOPE_ROWS, groups:] = -np.inf
            scratch = gains, np.empty(width, np.float32), np.ones(len(state.labels), bool)
            seed = int(self.rng.integers(2**63))
            length += sweep(landscape.network, landscape.terms, state, *scratch, self.noise, temperatures, seed)
        return landscape.record(state, length)
