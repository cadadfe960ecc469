"""Numbering distinct strings with a hash table, whose look-ups are batched so that their cache misses overlap."""

import numpy as np
import pyarrow as pa

from sbmlimits.compiled import kernel

BATCH = 256
MIX = np.uint64(0x9E3779B97F4A7C15)
ONE, EIGHT, HALF = np.uint64(1), np.uint64(8), np.uint64(32)
LOW = np.uint64(2**32 - 1)


@kernel
def _hash(data: np.ndarray, start: np.uint64, stop: np.uint64) -> np.uint64:
    """32 bits of hash."""
    value = np.uint64(stop - start)
    for position in range(start, stop):
        value = (value ^ data[position]) * MIX
    return ((value ^ (value >> HALF)) * MIX) >> HALF


@kernel
def _number(
    offsets: np.ndarray,
    data: np.ndarray,
    codes: np.ndarray,
    slots: np.ndarray,
    starts: np.ndarray,
    store: np.ndarray,
    count: int,
) -> int:
    """Give each string its number, adding new ones to the table. Returns how many the table then holds.

    A slot is a hash above 1 + a number, or 0. String k of the table is `store[starts[k]:starts[k + 1]]`.
    """
    mask = np.uint64(len(slots) - 1)
    hashes, found = np.empty(BATCH, np.uint64), np.empty(BATCH, np.uint64)
    for first in range(0, len(codes), BATCH):
        size = min(BATCH, len(codes) - first)
        for i in range(size):
            hashes[i] = _hash(data, np.uint64(offsets[first + i]), np.uint64(offsets[first + i + 1]))
        # Three short loops without branches bring into the cache what the look-ups will read.
        for i in range(size):
            found[i] = slots[hashes[i] & mask] & LOW
        for i in range(size):
            found[i] = starts[found[i]]
        for i in range(size):
            codes[first + i] = store[found[i]]
        for i in range(size):
            start = np.uint64(offsets[first + i])
            length = np.uint64(offsets[first + i + 1]) - start
            position = hashes[i] & mask
            while True:
                slot = slots[position]
                if slot == 0:
                    end = starts[count]
                    for k in range(length):
                        store[end + np.uint64(k)] = data[start + np.uint64(k)]
                    codes[first + i] = count
                    count += 1
                    starts[count] = end + length
                    slots[position] = (hashes[i] << HALF) | np.uint64(count)
                    break
                if slot >> HALF == hashes[i]:
                    code = (slot & LOW) - ONE
                    begin = starts[code]
                    if starts[code + ONE] - begin == length:
                        differ = 0
                        for k in range(length):
                            differ |= store[begin + np.uint64(k)] ^ data[start + np.uint64(k)]
                        if differ == 0:
                            codes[first + i] = code
                            break
                position = (position + ONE) & mask
    return count


@kernel
def _rehash(old: np.ndarray, slots: np.ndarray) -> None:
    mask = np.uint64(len(slots) - 1)
    for slot in old:
        if slot != 0:
            position = (slot >> HALF) & mask
            while slots[position] != 0:
                position = (position + ONE) & mask
            slots[position] = slot


def intern(*columns: pa.ChunkedArray) -> tuple[list[np.ndarray], pa.Array]:
    """Each column as positions in one array of the distinct strings, and that array.

    The strings are in the order in which they first appear, one column after the other.
    """
    slots, count = np.zeros(1024, np.uint64), 0
    # Room for the worst case costs nothing until it is written to.
    starts = np.zeros(sum(map(len, columns)) + 1, np.uint64)
    store = np.empty(sum(column.nbytes for column in columns) + 1, np.uint8)
    numbered = [np.empty(len(column), np.int32) for column in columns]
    for column, codes in zip(columns, numbered, strict=True):
        done = 0
        for chunk in (chunk for chunk in column.chunks if len(chunk)):
            offsets = np.frombuffer(memoryview(chunk.buffers()[1]).toreadonly(), np.int32)[chunk.offset :]
            data = np.frombuffer(memoryview(chunk.buffers()[2]).toreadonly(), np.uint8)
            for first in range(0, len(chunk), 1 << 16):
                size = min(1 << 16, len(chunk) - first)
                while 2 * (count + size) > len(slots):
                    old, slots = slots, np.zeros(4 * len(slots), np.uint64)
                    _rehash(old, slots)
                count = _number(offsets[first:], data, codes[done : done + size], slots, starts, store, count)
                done += size
    buffers = pa.py_buffer(starts[: count + 1].copy()), pa.py_buffer(store[: starts[count]].copy())
    return numbered, pa.LargeStringArray.from_buffers(count, *buffers)
