"""bigWig's compressed blocks and its two kinds of index."""

import struct
from collections.abc import Callable, Mapping
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray

from . import layout

try:
    from isal.isal_zlib import compress
except ImportError:  # it is built for x86-64 and AArch64 only
    from zlib import compress

MAX_BLOCK_BYTES = 2**15  # before compression
_NODE_SIZE = 256
_PLACE = [("chrom", "<u4"), ("base", "<u4")]
_BOUNDS = [("first", _PLACE), ("last", _PLACE)]
_BLOCK = np.dtype([*_BOUNDS, ("offset", "<u8"), ("size", "<u8")])

Bounds = tuple[int, int, int, int]  # the first chromosome and start, and the last one and end
Block = tuple[Bounds, bytes]


def compressed(content: bytes) -> bytes:
    return compress(content, 1)


def _tree(
    leaves: NDArray[Any],
    branch: np.dtype[Any],
    node_size: int,
    offset: int,
    summarise: Callable[[NDArray[Any], NDArray[Any]], None],
) -> bytes:
    """The nodes, root first and each padded to full size, for a tree that starts at `offset`."""
    levels = [leaves]
    while len(levels[0]) > node_size:
        parents = np.zeros(-(-len(levels[0]) // node_size), branch)
        summarise(levels[0], parents)
        levels.insert(0, parents)
    sizes = [4 + node_size * level.itemsize for level in levels]
    nodes = []
    for depth, level in enumerate(levels):
        firsts = range(0, len(level), node_size)
        offset += len(firsts) * sizes[depth]
        if level is not leaves:
            level["offset"] = offset + sizes[depth + 1] * np.arange(len(level))
        for items in (level[first : first + node_size] for first in firsts):
            node = struct.pack("<" + layout.NODE, level is leaves, 0, len(items)) + items.tobytes()
            nodes.append(node.ljust(sizes[depth], b"\0"))
    return b"".join(nodes)


def write_name_index(stream: BinaryIO, sizes: Mapping[str, int]) -> None:
    """A B+ tree. A sequence's number is its place in `sizes`."""
    entries = sorted((name.encode(), number, sizes[name]) for number, name in enumerate(sizes))
    width, node_size = max(len(name) for name, _, _ in entries), min(len(sizes), _NODE_SIZE)
    key = ("name", f"S{width}")

    def summarise(children: NDArray[Any], parents: NDArray[Any]) -> None:
        parents["name"] = children["name"][::node_size]

    stream.write(
        struct.pack(
            "<" + layout.NAME_INDEX_HEADER,
            layout.NAME_INDEX_MAGIC,
            node_size,
            width,
            8,
            len(entries),
            0,
        )
    )
    leaves = np.array(entries, [key, ("number", "<u4"), ("size", "<u4")])
    branch = np.dtype([key, ("offset", "<u8")])
    stream.write(_tree(leaves, branch, node_size, stream.tell(), summarise))


class BlockIndex:
    """An R-tree of blocks that lie one after another, in order of position and with no overlap."""

    def __init__(self) -> None:
        self._leaves, self._size = bytearray(), 0

    def __len__(self) -> int:
        return len(self._leaves) // _BLOCK.itemsize

    def add(self, bounds: Bounds, size: int) -> None:
        self._leaves += struct.pack("<4I2Q", *bounds, self._size, size)
        self._size += size

    def write(self, stream: BinaryIO) -> None:
        """Straight after the last block."""

        def summarise(children: NDArray[Any], parents: NDArray[Any]) -> None:
            parents["first"] = children["first"][::_NODE_SIZE]
            lasts = np.arange(1, len(parents) + 1) * _NODE_SIZE - 1
            parents["last"] = children["last"].take(lasts, mode="clip")

        leaves, end = np.frombuffer(self._leaves, _BLOCK).copy(), stream.tell()
        leaves["offset"] += end - self._size
        bounds = *leaves["first"][0].tolist(), *leaves["last"][-1].tolist()
        head = layout.BLOCK_INDEX_MAGIC, _NODE_SIZE, len(leaves), *bounds, end, 1, 0
        stream.write(struct.pack("<" + layout.BLOCK_INDEX_HEADER, *head))
        branch = np.dtype([*_BOUNDS, ("offset", "<u8")])
        stream.write(_tree(leaves, branch, _NODE_SIZE, stream.tell(), summarise))
