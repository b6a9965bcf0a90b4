from pathlib import Path

import pytest

INBOX = "[queues.invoices.inbox]\nfolder = 'inbox'\nresults = 'outbox'\nquiet_for = 0\n"
ROWS = "Reference,Amount\nINV-1,120\nINV-2,75\n"


@pytest.fixture(autouse=True)
def folders(in_an_empty_folder, write):
    Path("inbox").mkdir()
    write("worktray.toml", INBOX)
