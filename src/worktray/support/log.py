"""worktray's logger, created on first use because importing `logging` slows every start."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from logging import Logger


def log() -> "Logger":
    import logging

    return logging.getLogger("worktray")
