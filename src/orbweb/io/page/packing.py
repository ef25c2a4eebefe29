"""What a page shows, as one compressed block of text that can hold no markup."""

import base64
import gzip
import json
import struct
from typing import Any

import numpy as np

from orbweb.arrays import Array

ALIGNMENT = 8  # bytes, for JavaScript's typed arrays
EFFORT = 3  # of gzip; more takes several times as long for a few per cent


class Packet:
    """A JSON document, whose arrays are kept apart as bytes."""

    def __init__(self) -> None:
        self.document: dict[str, Any] = {}
        self._blocks: list[bytes] = []
        self._size = 0

    def array(self, values: Array, kind: type[np.generic]) -> dict[str, Any]:
        """Store an array, and return what stands for it in the document."""
        data = np.ascontiguousarray(values, np.dtype(kind).newbyteorder("<")).tobytes()
        place = {"type": np.dtype(kind).name, "start": self._size, "count": values.size}
        self._blocks.append(data + bytes(-len(data) % ALIGNMENT))
        self._size += len(self._blocks[-1])
        return place

    def packed(self) -> str:
        """The document's length in bytes, the document, and the arrays."""
        text = json.dumps(self.document, separators=(",", ":"), allow_nan=False).encode()
        text += b" " * (-len(text) % ALIGNMENT)
        data = b"".join([struct.pack("<Q", len(text)), text, *self._blocks])
        return base64.b64encode(gzip.compress(data, EFFORT, mtime=0)).decode()
