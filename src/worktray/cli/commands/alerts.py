"""The command that lists and dismisses alerts."""

import click

from worktray import Alert, InvalidInput
from worktray.cli import output
from worktray.cli.connection import open_tray
from worktray.cli.declaring import command, json_option
from worktray.cli.tables import brief, say_list
from worktray.model.errors import did_you_mean


@command("worktray alerts", "worktray alerts --dismiss march_2027-03-01_07-00-15-120.xlsx")
@click.option("--dismiss", metavar="SUBJECT", help="Remove the alerts about this file or machine.")
@json_option
def alerts(dismiss: str | None, as_json: bool) -> None:
    """List the trouble outside the items that needs a person, such as a refused file or a silent machine."""
    tray = open_tray()
    standing = tray.alerts()
    if dismiss is None:
        say_list(standing, _row, as_json, "No alerts.")
        return
    chosen = [alert for alert in standing if alert.subject == dismiss]
    if not chosen:
        raise InvalidInput(f"No alert is about {dismiss!r}.{did_you_mean(dismiss, (a.subject for a in standing))}")
    for alert in chosen:
        tray.queue(alert.queue).dismiss(alert.kind, alert.subject)
    output.report(as_json, chosen, f"Dismissed the alert about {dismiss!r}.")


def _row(alert: Alert) -> dict[str, object]:
    return {
        "since": alert.raised_at,
        "queue": alert.queue,
        "kind": alert.kind,
        "subject": alert.subject,
        "text": brief(alert.text),
    }
