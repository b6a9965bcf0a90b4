"""A tray into which worktray 0.2.0 imported some files, in an archive with those files and their results.

It was made with 0.2.0 on the path, and no other version may make it again:

    python tests/formats/old_results.py
"""

import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile

import worktray

ARCHIVE = Path(__file__).with_name("results_002.zip")

FILES = {
    "named": ("Reference;Amount\nA;1\nB;-1\nC;3\n", {}),
    "unnamed": ("Vendor;Amount\nAcme;1\nBolt;-1\nAcme;1\n", {}),
    "pattern": ("Vendor;Amount\nMu\u0308ller;12,50\nBolt;-1\nCrane;3,00\n", {"name": "03/{Vendor}/{Amount}"}),
    "headless": ("Payments;March\nAcme;1\nBolt;-1\nCrane;3\n", {"header": False, "skip": [1]}),
    "misread": ("Vendor;Order No;Amount\nPeña S.L.;7;1500\nMüller GmbH;8;20\n", {"name": "{Vendor}/{Order No}"}),
}
"""Each has a queue of its name. The first row is paid, and the second has failed."""

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, ZipFile(ARCHIVE, "w", ZIP_DEFLATED) as archive:
        with worktray.connect(made := Path(folder, "tray.db"), worker="robot-1") as tray:
            for name, (text, options) in FILES.items():
                queue, source = tray.create_queue(name), Path(folder, f"{name}.csv")
                source.write_bytes(text.encode("cp1252" if name == "misread" else "utf-8"))
                queue.import_file(source, **options)
                queue.take().succeed({"receipt": "R-1"})
                queue.take().fail("no such vendor", business=True)
                queue.export_results(source, Path(folder, f"{name}-results.csv"), **options)
        with closing(sqlite3.connect(made)) as db:
            assert db.execute("SELECT version FROM worktray_format").fetchall() == [(2,)]
            db.executescript("PRAGMA journal_mode = delete; PRAGMA page_size = 512; VACUUM")  # a small file
        for path in [made, *sorted(Path(folder).glob("*.csv"))]:
            archive.write(path, path.name)
