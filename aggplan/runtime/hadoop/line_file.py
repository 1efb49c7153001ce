"""Lines on disk, for input that is read several times and may not fit in memory."""

import os
import tempfile
import weakref
from collections.abc import Iterable, Iterator


class LineFile:
    """Each pass starts from the first line. Two passes cannot be under way at once."""

    def __init__(self, lines: Iterable[bytes] = ()) -> None:
        self.file = tempfile.TemporaryFile()  # noqa: SIM115 (closed with this object)
        weakref.finalize(self, self.file.close)
        self.file.writelines(lines)
        self.file.seek(0)

    def __bool__(self) -> bool:
        self.file.flush()
        return os.fstat(self.file.fileno()).st_size > 0

    def __iter__(self) -> Iterator[bytes]:
        self.file.seek(0)
        # `yield from` would close the file when a pass ends early.
        for line in self.file:  # noqa: UP028
            yield line
