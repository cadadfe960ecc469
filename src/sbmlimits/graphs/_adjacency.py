"""From a list of edges to sorted adjacency rows.

Each end of an edge becomes one number, its row and then its neighbour. Those are dealt into buckets of consecutive
rows, small enough for the cache, which NumPy sorts with vector instructions. Every pass can be shared among threads.
"""

from itertools import pairwise

import numpy as np

from sbmlimits.compiled import kernel
from sbmlimits.simd import LANES, stream
from sbmlimits.threads import in_threads, shares_of

ONE = np.uint32(1)  # unsigned indices spare numba its test for negative ones
_ROW = np.uint64(LANES)
_BUCKET = 2**10  # keys; smaller buckets sort faster, but each costs a call
_MOST_BUCKETS = 2**10  # dealing into more misses the cache
_NARROW_BITS = 24  # with more nodes, a key of 32 bits leaves too few for the row


@kernel
def _count(sources: np.ndarray, targets: np.ndarray, directed: bool, shift: int, counts: np.ndarray) -> None:
    for edge in range(len(sources)):
        u, v = sources[edge], targets[edge]
        if u != v:
            counts[u >> np.uint64(shift)] += 1
            if not directed:
                counts[v >> np.uint64(shift)] += 1


@kernel
def _deal(
    sources: np.ndarray,
    targets: np.ndarray,
    directed: bool,
    shift: int,
    bits: int,
    cursor: np.ndarray,
    keys: np.ndarray,
) -> None:
    """A key may lose the highest bits of its row, which its bucket tells."""
    down, up = np.uint64(shift), np.uint64(bits)
    for edge in range(len(sources)):
        u, v = sources[edge], targets[edge]
        if u != v:
            at = cursor[u >> down]
            keys[at], cursor[u >> down] = u << up | v, at + ONE
            stream(keys, at // _ROW + ONE)
            if not directed:
                at = cursor[v >> down]
                keys[at], cursor[v >> down] = v << up | u, at + ONE
                stream(keys, at // _ROW + ONE)


@kernel
def _unpack(keys: np.ndarray, starts: np.ndarray, shift: int, bits: int, row_ends: np.ndarray) -> int:
    """Turn sorted buckets into neighbours without repeats, in place. Returns how many, and notes where rows end."""
    up, kept = np.uint64(bits), np.uint64(0)
    row_mask, mask = np.uint64(2**shift - 1), np.uint64(2**bits - 1)
    for bucket in range(len(starts) - 1):
        held, first_row, last = keys[starts[bucket] : starts[bucket + 1]], np.uint64(bucket << shift), ~np.uint64(0)
        for k in range(len(held)):
            key = np.uint64(held[k])
            keys[kept] = key & mask
            kept += np.uint64(key != last)
            row_ends[first_row + (key >> up & row_mask)], last = kept, key
    end = np.uint32(0)
    for row in range(len(row_ends)):  # an empty row ends where the last one did
        row_ends[row] = end = max(end, row_ends[row])
    return int(kept)


def adjacency(sources: np.ndarray, targets: np.ndarray, n: int, directed: bool) -> tuple[np.ndarray, np.ndarray]:
    """CSR `indptr` and `indices` (int32) of the simple graph with these edges (int32, each in 0..n-1)."""
    bits = max(n - 1, 1).bit_length()
    key_type = np.dtype(np.uint32 if bits <= _NARROW_BITS else np.uint64)
    wanted = min(len(sources) * (1 if directed else 2) // _BUCKET + 1, _MOST_BUCKETS)
    shift = min((n // wanted).bit_length(), 8 * key_type.itemsize - bits)
    parts = [(sources[part].view(np.uint32), targets[part].view(np.uint32)) for part in shares_of(len(sources))]
    counts = [np.zeros((n >> shift) + 1, np.int64) for _ in parts]
    in_threads(lambda k: _count(*parts[k], directed, shift, counts[k]), range(len(parts)))
    starts = np.append(0, np.cumsum(sum(counts)))
    cursors = [(starts[:-1] + sum(counts[:k])).astype(np.uint64) for k in range(len(parts))]
    keys, indptr = np.empty(starts[-1], key_type), np.zeros(n + 1, np.uint32)
    in_threads(lambda k: _deal(*parts[k], directed, shift, bits, cursors[k], keys), range(len(parts)))

    def finish(buckets: tuple[int, int]) -> tuple[np.ndarray, np.ndarray]:
        first, stop = buckets
        for start, end in pairwise(starts[first : stop + 1].tolist()):
            keys[start:end].sort()
        held, row_ends = keys[starts[first] : starts[stop]], indptr[1:][first << shift : stop << shift]
        kept = _unpack(held, starts[first : stop + 1] - starts[first], shift, bits, row_ends)
        return held[:kept], row_ends

    cuts = np.searchsorted(starts, [starts[-1] * k // len(parts) for k in range(len(parts))]).tolist()
    (first_rows, _), *later = in_threads(finish, list(pairwise([*cuts, len(starts) - 1])))
    total = len(first_rows)
    for rows, row_ends in later:  # close the gaps that repeats have left
        keys[total : total + len(rows)] = rows
        row_ends += total
        total += len(rows)
    wasteful = total < 0.9 * len(keys)
    return indptr.view(np.int32), keys[:total].astype(np.uint32, copy=wasteful).view(np.int32)
