"""Commands that show the state of queues, batches and robots."""

import click

from worktray import Robot, Stats, Status
from worktray.cli import output
from worktray.cli.connection import open_queue, open_tray
from worktray.cli.declaring import command, json_option
from worktray.cli.options import FILTERS
from worktray.cli.tables import brief, say_counts, say_list, say_table
from worktray.cli.values import NUMBER, PAST_TIME, WAIT
from worktray.model.filters import FilterArguments
from worktray.model.parsing.times import TimeLike
from worktray.model.reports import BatchProgress, SequenceData


@command("worktray stats", "worktray stats invoices --json")
@click.argument("queue", required=False)
@json_option
def stats(queue: str | None, as_json: bool) -> None:
    """Count the items by status, in one queue or in all."""
    if queue is None:
        every = [each.stats() for each in open_tray().queues()]
        if as_json:
            output.say_json(every)
        else:
            used = [status for status in Status if status == Status.NEW or any(s.counts[status] for s in every)]
            say_table(
                [{"queue": s.queue, **{status: s.counts[status] for status in used}} for s in every], "No queues."
            )
    elif as_json:
        output.say_json(open_queue(queue).stats())
    else:
        _say_stats(open_queue(queue).stats())


def _say_stats(found: Stats) -> None:
    output.say_fields(
        {
            **{str(status): count for status, count in found.counts.items()},
            "retries": found.retries,
            "overdue": found.overdue,
            "oldest waiting": output.span(found.oldest_waiting_age),
            "mean handling time": output.span(found.mean_handling_time),
        }
    )


@command("worktray batch invoices march.xlsx --wait 1h")
@click.argument("queue")
@click.argument("label")
@click.option("--wait", type=WAIT, default=0, help="How long to wait until it is done. Default: 0.")
@json_option
def batch(queue: str, label: str, wait: float | None, as_json: bool) -> int:
    """Show a batch's progress, or wait until it is done.

    If it is not done after --wait, the exit status is 3.
    """
    found = open_queue(queue).batch(label)
    is_done, counts = found.wait(wait) is not None, found.counts
    if as_json:
        output.say_json({"queue": found.queue, "label": found.label, "done": is_done, "counts": counts})
    else:
        output.say(f"The batch {label!r} is {'done' if is_done else 'not done'}.")
        say_counts({"items": counts})
    was_awaited = click.get_current_context().get_parameter_source("wait") is click.core.ParameterSource.COMMANDLINE
    return output.NOTHING_CAME if was_awaited and not is_done else 0


@command("worktray batches invoices")
@click.argument("queue")
@click.option("--limit", type=NUMBER, default=20, help="The most batches to show. Default: 20.")
@json_option
def batches(queue: str, limit: int, as_json: bool) -> None:
    """List a queue's batches with their progress, the latest first."""
    say_list(open_queue(queue).batches(limit=limit), _batch_row, as_json, "No batches.")


def _batch_row(found: BatchProgress) -> dict[str, object]:
    counts = {str(status): count or None for status, count in found.counts.items()}
    return {
        "batch": found.label,
        "items": sum(found.counts.values()),
        **counts,
        "added": found.added_at,
        "done": found.done_at,
    }


@command("worktray failures invoices")
@click.argument("queue")
@click.option("--limit", type=NUMBER, default=10, help="The most causes to show for each status. Default: 10.")
@json_option
def failures(queue: str, limit: int, as_json: bool) -> None:
    """List the failures that wait for a person, by cause."""
    found = open_queue(queue).failures(limit=limit)
    if as_json:
        output.say_json(found)
    else:
        rows = [
            {
                "items": c.count,
                "status": c.status,
                "key": c.key,
                "cause": brief(c.text),
                "began with": c.code_version,
                "such as": brief("; ".join(c.merged)),
            }
            for c in found.causes
        ]
        say_table(rows, "No open failures.")


@command("worktray explain invoices --tags eu", sets=[FILTERS])
@click.argument("queue")
@json_option
def explain(queue: str, filters: FilterArguments, as_json: bool) -> None:
    """Say why a take would get nothing."""
    explanation = open_queue(queue).explain(**filters)
    output.report(as_json, explanation, "\n".join(reason.text for reason in explanation.reasons))


@command("worktray sequences invoices --status abandoned", sets=[FILTERS])
@click.argument("queue")
@click.option("--limit", type=NUMBER, default=100, help="How many to list. Default: 100.")
@json_option
def sequences(queue: str, filters: FilterArguments, limit: int, as_json: bool) -> None:
    """List the sequences: which item has the turn, and how many wait for it.

    The filters apply to the item that has the turn.
    """
    say_list(open_queue(queue).sequences(limit=limit, **filters), _sequence_row, as_json, "No sequences.")


def _sequence_row(found: SequenceData) -> dict[str, object]:
    return {
        "sequence": found.sequence,
        "item": found.item_number,
        "name": found.item_name,
        "state": found.state,
        "waiting": found.waiting,
    }


@command("worktray forecast invoices")
@click.argument("queue")
@json_option
def forecast(queue: str, as_json: bool) -> None:
    """Say when the backlog will be done, and what will be late."""
    found = open_queue(queue).forecast()
    output.report(as_json, found, found.summary)


@command("worktray robots --since 1h")
@click.option("--since", type=PAST_TIME, help="How far to look back. Default: 24h.")
@json_option
def robots(since: TimeLike | None, as_json: bool) -> None:
    """List the robots: what each holds, and how much it has done."""
    say_list(open_tray().robots(since), _robot_row, as_json, "No robots.")


def _robot_row(robot: Robot) -> dict[str, object]:
    return {
        "worker": robot.worker,
        "last seen": robot.last_seen,
        "state": "silent" if robot.silent else "ended" if robot.ended else None,
        "code": robot.code_version,
        "done": robot.succeeded,
        "failed": robot.items_done - robot.succeeded or None,
        "queues": ", ".join(robot.queues),
        "holding": brief(", ".join(held.name or held.id for held in robot.holding)),
        "left": brief(", ".join(held.name or held.id for held in robot.left)),
    }
