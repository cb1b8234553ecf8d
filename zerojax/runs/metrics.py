"""A run's metrics: one row an iteration, as JSON Lines and for TensorBoard."""

import json
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

from tensorboardX.event_file_writer import EventsWriter
from tensorboardX.proto.event_pb2 import Event
from tensorboardX.proto.summary_pb2 import Summary

from zerojax.runs.storage import write_whole

Row = dict[str, Any]


class MetricsLog:
    """Carries on after `iteration`, dropping the rows that a killed run wrote beyond it."""

    def __init__(self, run: Path, iteration: int) -> None:
        self._path, board = run / "metrics.jsonl", run / "tensorboard"
        rows = [row for row in _read(self._path) if row["iteration"] <= iteration]
        write_whole(self._path, "".join(json.dumps(row) + "\n" for row in rows).encode())
        board.mkdir(exist_ok=True)
        for old in board.glob("events.*"):
            old.unlink()
        # SummaryWriter writes from a thread, where a full disk would go unseen.
        self._events = EventsWriter(str(board / "events"))
        for row in rows:
            self._add_event(row)

    def add(self, row: Row) -> None:
        with self._path.open("a", encoding="utf-8") as file:
            file.write(json.dumps(row) + "\n")
        self._add_event(row)
        self._events.flush()

    def close(self) -> None:
        self._events.close()

    def _add_event(self, row: Row) -> None:
        values = [Summary.Value(tag=tag, simple_value=x) for tag, x in row.items() if x is not None]
        event = Event(wall_time=time.time(), step=row["frames"], summary=Summary(value=values))
        self._events.write_event(event)


def _read(path: Path) -> list[Row]:
    rows = []
    for line in path.read_bytes().splitlines() if path.exists() else ():
        with suppress(ValueError):  # a kill can leave half a line
            rows.append(json.loads(line))
    return rows
