"""A society's log as it grows."""

from collections.abc import Sequence

import pyarrow as pa

from socialtom.society.member import Member
from socialtom.society.recorder import Recorder


class LogBuffer:
    """Rows pass from the `recorder`, which numbers agents, into `chunks`, which name them."""

    def __init__(self, recorder: Recorder) -> None:
        self.recorder = recorder
        self.chunks: list[pa.Table] = []  # a run on disk takes them as they fill
        self._named: list[pa.Table] = []  # of the chunk that is being filled
        self._n_named = 0

    @property
    def n_open(self) -> int:
        """The number of rows that are in no chunk yet."""
        return len(self.recorder) + self._n_named

    def name_rows(self, members: Sequence[Member]) -> None:
        """Call this before the members are renumbered."""
        if self.recorder:
            self._n_named += len(self.recorder)
            self._named.append(self.recorder.take_table([one.name for one in members]))

    def close_chunk(self, members: Sequence[Member]) -> None:
        self.name_rows(members)
        if self._named:
            self.chunks.append(pa.concat_tables(self._named).combine_chunks())
            self._named, self._n_named = [], 0

    def tables(self, members: Sequence[Member]) -> list[pa.Table]:
        """All the rows that it holds, in at least one table."""
        self.close_chunk(members)
        return self.chunks or [self.recorder.schema.empty_table()]
