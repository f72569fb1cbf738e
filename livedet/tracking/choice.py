"""A steady choice among modes or labels, from scores that change from frame to frame."""

from livedet.arrays import Floats


class Choice:
    def __init__(self, scores: Floats) -> None:
        """With no scores, there is nothing to choose, and `chosen` is -1."""
        self._scores = scores
        self.chosen = int(scores.argmax()) if len(scores) else -1

    def rival(self, scores: Floats, gain: float) -> tuple[int, float]:
        """Take in new scores. Returns the best choice now, and its lead over the chosen one."""
        if not len(scores):
            return -1, 0
        self._scores = self._scores + (scores - self._scores) * gain
        best = int(self._scores.argmax())
        return best, float(self._scores[best] - self._scores[self.chosen])
