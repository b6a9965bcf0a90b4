"""Detects files on network shares, where SQLite's locks are unreliable."""

import os
import sys
from pathlib import Path

_DRIVE_REMOTE = 4
_NETWORK_FILE_SYSTEMS = frozenset(
    "9p afpfs afs ceph cifs davfs fuse.glusterfs fuse.rclone fuse.s3fs fuse.sshfs glusterfs lustre ncpfs "  # noqa: SIM905
    "nfs nfs4 smb3 smbfs webdav".split()
)


def is_on_network_share(path: Path) -> bool:
    """`path` must be resolved, which on Windows turns a mapped drive into its UNC path."""
    if path.drive.startswith("\\\\"):
        return not path.drive.endswith(":")  # \\?\C: is a local drive
    if sys.platform == "win32":
        import ctypes

        return bool(ctypes.windll.kernel32.GetDriveTypeW(path.anchor) == _DRIVE_REMOTE)
    if sys.platform == "linux" and os.major(path.parent.stat().st_dev):
        return False  # a block device is local, so most programs skip the slow import below

    import psutil

    mounts = [mount for mount in psutil.disk_partitions(all=True) if path.is_relative_to(mount.mountpoint)]
    if not mounts:
        return False
    innermost = max(reversed(mounts), key=lambda mount: len(mount.mountpoint))
    return innermost.fstype in _NETWORK_FILE_SYSTEMS
