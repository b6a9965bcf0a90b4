"""Where tests keep their files and databases."""

import os
import tempfile

_IN_MEMORY = "/dev/shm"
_ENOUGH_BYTES = 4 * 1024**3


def _is_usable(folder):
    if not (hasattr(os, "statvfs") and os.access(folder, os.W_OK)):
        return False
    system = os.statvfs(folder)
    return system.f_bavail * system.f_frsize > _ENOUGH_BYTES and not system.f_flag & getattr(os, "ST_NOEXEC", 0)


FOLDER = _IN_MEMORY if _is_usable(_IN_MEMORY) else tempfile.gettempdir()
"""In memory if there is room, because making and syncing thousands of databases is slow on a disk."""
