"""The files that `worktray init` writes."""

import json
from pathlib import Path

from worktray import InvalidInput
from worktray.runner.file import FILE_NAME
from worktray.runner.file.keys import schema_text

_FILE = """\
#:schema ./worktray.schema.json
# `worktray up` runs this file, and `worktray up --check` checks it.
name = {name}
url = "worktray.db"
# time_zone = "Europe/Berlin"  # for hours and schedules

[queues.work]
max_retries = 2
# hours = "Mon-Fri 07:00-18:00"
# rate = "30/m"

# Each row of a spreadsheet that is put into inbox/ becomes an item. The file comes back in outbox/ with the outcomes.
[queues.work.inbox]
folder = "inbox"
results = "outbox"
quiet_for = "5s"  # how long a file must stay unchanged. Allow more for one that comes over a network
# changed = "update"  # a known row with other values corrects its item. Without this, the file is refused

[queues.work.robot]
function = "robot.py:handle"
robots = 2

# [queues.work.schedules.morning]
# cron = "0 7 * * MON-FRI"
# payload = {{ task = "fetch the day's work" }}

# [subscriptions.team]  # tells people when something needs them. It needs WORKTRAY_KEY: see `worktray key`
# to = "${{CHAT_URL}}"  # from the environment, such as slack://... or mailtos://...

# [serve]  # the console
# port = 8642
"""

_ROBOT = '''\
import logging

import worktray

log = logging.getLogger(__name__)


def handle(item):
    """Does the work for one row. `item.payload` holds its cells, by their headers."""
    log.info("The row has %d cells.", len(item.payload))  # the item's page and `worktray log` show this
    if item.payload.get("Amount") == "":
        raise worktray.BusinessError("the amount is missing")  # the row is at fault, so it is not retried
    # Do the work here. Any other exception is an application failure, which is retried.
    return {"Cells read": len(item.payload)}  # each key becomes a column of the results
'''


def write_starter(folder: Path) -> list[str]:
    """Writes the files, and returns their names."""
    name = json.dumps(folder.resolve().name or "worktray", ensure_ascii=False)
    own = {FILE_NAME: _FILE.format(name=name), "robot.py": _ROBOT}
    for each in own:
        if (folder / each).exists():
            raise InvalidInput(f"{folder / each} is there already, so nothing was written. Use an empty folder.")
    for each in ("inbox", "outbox"):
        (folder / each).mkdir(parents=True, exist_ok=True)
    files = own | {"worktray.schema.json": schema_text()}
    for each, text in files.items():
        (folder / each).write_text(text, encoding="utf-8", errors="replace")
    return [*files, "inbox/", "outbox/"]
