"""Each track's side, position and speed, as `NAME.tracks.csv`."""

import csv
from pathlib import Path

import livedet
from livedet.plugins.signing import Paths


class TrackTable(Paths):
    def __init__(self, path: Path, footage: livedet.Footage) -> None:
        super().__init__(footage)
        self._path = path

    def close(self) -> None:
        with self._path.open("w", newline="") as file:
            table = csv.writer(file)
            table.writerow(["track", "side", "frame", "time", "x", "y", "size", "speed"])
            for path in self.paths():
                for row, frame in enumerate(path.frames):
                    when = [self.numbers[frame], round(self.times[frame], 6)]
                    measures = [*path.centres[row], path.sizes[row], path.speeds[row]]
                    rounded = [f"{value:.1f}" for value in measures]
                    table.writerow([path.track, path.side, *when, *rounded])
