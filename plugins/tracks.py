"""Each track's signer, side, position and speed, as `NAME.tracks.csv`."""

from pathlib import Path

import livedet
from livedet.plugins.signing import Paths

COLUMNS = ("track", "side", "frame", "time", "x", "y", "size", "speed", "signer")


class TrackTable(Paths):
    def __init__(self, path: Path, footage: livedet.Footage) -> None:
        super().__init__(footage)
        self._path = path

    def close(self) -> None:
        paths = [(path, name) for name, own in self.signers().items() for path in own]
        with self._path.open("w", newline="", encoding="utf-8", errors="backslashreplace") as file:
            table = livedet.TableWriter(file, COLUMNS)
            for path, signer in sorted(paths, key=lambda pair: pair[0].track):
                for row, frame in enumerate(path.frames):
                    when = [self.numbers[frame], round(self.times[frame], 6)]
                    measures = [*path.centres[row], path.sizes[row], path.speeds[row]]
                    rounded = [round(float(value), 1) for value in measures]
                    table.write([path.track, path.side, *when, *rounded, signer])
