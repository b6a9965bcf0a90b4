"""Exponential backoff, for robots and files that keep failing."""

import time


class Backoff:
    """Pauses of 1, 2, 4 seconds and so on."""

    def __init__(self, longest: float) -> None:
        self._longest = longest
        self.seconds = self._over_at = 0.0

    @property
    def is_over(self) -> bool:
        return time.monotonic() >= self._over_at

    def grow(self) -> None:
        self.seconds = min(2 * self.seconds or 1, self._longest)
        self.wait(self.seconds)

    def wait(self, seconds: float) -> None:
        self._over_at = time.monotonic() + min(seconds, self._longest)

    def reset(self) -> None:
        self.seconds = self._over_at = 0
