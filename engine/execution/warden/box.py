"""Where a pool process leaves word for the warden without waking it, which costs as much as a quick step does."""

import os
import select

LOOK_SECONDS = 0.25  # the longest that a note waits for the warden


class Box:
    """A pipe that holds at most one note. Both sides may take it out, and the kernel lets only one succeed."""

    def __init__(self, reader: int, writer: int = -1) -> None:
        self.reader, self._writer = reader, writer
        os.set_blocking(reader, False)

    def put(self, note: bytes) -> None:
        os.write(self._writer, note)

    def take(self) -> bytes:
        try:
            return os.read(self.reader, select.PIPE_BUF)
        except BlockingIOError:
            return b""
