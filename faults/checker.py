"""Compares the ledgers with the database. Each check yields the ways in which a promise was broken."""

from collections import Counter, defaultdict
from itertools import pairwise

from faults import accounts, transfers
from faults.actors import QUEUES
from faults.bank import has_check
from faults.ledger import Outcome

_ORPHANED_AT_ITS_START = "reduction.pickle.load(from_parent)"
"""In the traceback that Python prints for a robot whose `up` was killed while it started it."""
_FAIR_ERRORS = ("Unavailable", "NotHolder", "WorkflowNotRunning")


def complaints(evidence):
    checks = [
        _effects,
        _handing_out,
        _steps,
        _approvals,
        _sequences,
        _retries,
        _receiving,
        _logs,
        _nothing_is_stuck,
        _errors,
        _integrity,
    ]
    return [complaint for check in checks for complaint in check(evidence)]


def _facts(evidence):
    """All that calls have put into the database, in the words of the ledgers."""
    for row in evidence.attempts:
        if row.attempt == 1:
            yield f"added {row.queue} {row.payload}"
        if row.status == "success" or row.status.startswith("failed"):
            yield f"{row.status} {row.id} {row.said}"
        if row.remarks and row.remarks.startswith(row.id):  # a retry carries those of the attempt before
            yield f"checkpoint {row.remarks}"
    for action, id, note in evidence.put_backs:
        yield f"{action} {id} {note}"
    for name, value in evidence.answers:
        yield f"answered {name} {value}"
    for id, name in evidence.files:
        yield f"kept {id} {name}"
    for message in evidence.messages:
        yield f"sent {message.workflow_id} {message.body}"


def _effects(evidence):
    """A call that returned is there once, one that failed is not, and one in doubt is there whole or not at all."""
    facts = Counter(_facts(evidence))
    yield from (f"Done {times} times: {fact}" for fact, times in facts.items() if times > 1)
    for call in evidence.calls:
        missing = [effect for effect in call.effects if not facts.pop(effect, 0)]
        has_traces = len(missing) < len(call.effects)
        if missing and call.outcome is Outcome.DONE:
            yield f"Lost: {call} returned, but the database lacks {missing[0]}"
        elif has_traces and call.outcome is Outcome.REFUSED:
            yield f"Failed but done: {call} took effect, and was told {call.error}"
        elif has_traces and missing:
            yield f"Half done: {call} lacks {missing[0]}"
    yield from (f"Nobody asked for: {fact}" for fact in facts)


def _handing_out(evidence):
    """An attempt goes to one robot, and again only after that has put it back."""
    takes = [call for call in evidence.calls if call.verb == "take"]
    put_backs = Counter(id for _, id, _ in evidence.put_backs)
    for id, times in Counter(id for call in takes for id in call.got).items():
        if times > 1 + put_backs[id]:
            yield f"Handed out twice: {id}"
    told = {(call.worker, id) for call in takes for id in call.got}
    taken = {(row.worker, row.id): row.started_at for row in evidence.attempts if row.worker}
    yield from (f"Lost: {worker} took {id}" for worker, id in told - taken.keys() if not put_backs[id])
    # An outage can outlast a lease and the wait for the retry. The work is then done as that retry.
    overtaken = {row.id for row in evidence.attempts if row.status == "abandoned" and row.retried_as}
    untold = [(worker, taken[worker, id], id) for worker, id in taken.keys() - told if id not in overtaken]
    yield from _unexplained(untold, [(call.worker, call) for call in takes])


def _receiving(evidence):
    """A message is received once, and after those that its sender sent before it."""
    receives = [call for call in evidence.calls if call.verb.startswith("receive")]
    told = Counter(body for call in receives for body in call.got)
    received = {message.body: message for message in evidence.messages if message.state == "received"}
    yield from (f"Received twice: {body}" for body, times in told.items() if times > 1)
    yield from (f"Lost: the receiving of {body}" for body in told.keys() - received.keys())
    untold = [(each.workflow_id, each.received_at, body) for body, each in received.items() if body not in told]
    yield from _unexplained(untold, [(call.verb.removeprefix("receive "), call) for call in receives])

    sends = [call for call in evidence.calls if call.verb == "send" and call.outcome is Outcome.DONE]
    sending = {call.effects[0].split()[-1]: call for call in sends}
    serials = defaultdict(list)
    for call in receives:
        for send in filter(None, map(sending.get, call.got)):
            serials[send.worker, call.worker].append(send.serial)
    for (sender, receiver), order in serials.items():
        yield from (f"Out of order: call {b} of {sender}, at {receiver}" for a, b in pairwise(order) if a > b)


def _unexplained(untold, calls):
    """What was given out with nobody being told needs an earlier call of that taker whose outcome is unknown."""
    doubts = defaultdict(list)
    for taker, call in calls:
        if call.outcome is Outcome.UNKNOWN:
            doubts[taker] += [call.at] * call.wanted
    for taker, at, what in sorted(untold):
        if earlier := [asked for asked in doubts[taker] if asked <= at]:
            doubts[taker].remove(max(earlier))
        else:
            yield f"Given to nobody: {what} went to {taker}, who was never told"


def _steps(evidence):
    """A step's work is done once at most, and only when the database knows of it. What `once` gives is stored."""
    stored = {step.payload: step for step in evidence.steps}
    paid = evidence.payments
    yield from (f"Paid twice: {item}" for item, times in Counter(item for item, _ in paid).items() if times > 1)
    for item, mark in paid:
        if item not in stored or (stored[item].state, stored[item].result) not in (("open", None), ("done", mark)):
            yield f"Lost: the step in which {item} was paid"
    done = {(step.payload, step.result) for step in evidence.steps if step.state == "done"}
    yield from (f"Never paid: {item}, whose step is done" for item, _ in done - set(paid))
    succeeded = {row.payload for row in evidence.attempts if row.status == "success"}
    for step in evidence.steps:
        if step.state == "open" and step.payload in succeeded:
            yield f"Passed over: {step.payload} succeeded with an open step"
    for item, result in (call.got for call in evidence.calls if call.verb == "step" and call.got):
        if item not in stored or stored[item].result != result:
            yield f"Lost: the result of the step of {item}"


def _logs(evidence):
    """A line is stored once, with its own attempt, and at the latest with that attempt's ending."""
    # A process with one slot also keeps worktray's own warnings of an outage.
    lines = Counter((id, text) for id, text in evidence.lines if text.endswith((" begins", " ends")))
    yield from (f"Logged twice: {text}" for (_, text), times in lines.items() if times > 1)
    yield from (f"On another item: {id} has the line {text}" for id, text in lines if not text.startswith(id))
    logged = {effect for call in evidence.calls if call.verb == "end with a log" for effect in call.effects}
    for _, id, mark in map(str.split, logged.intersection(_facts(evidence))):
        if not all((id, f"{id} {mark} {word}") in lines for word in ("begins", "ends")):
            yield f"Lost: the log of {id}"


def _approvals(evidence):
    return transfers.complaints(evidence.calls)


def _sequences(evidence):
    yield from accounts.complaints(evidence.calls)
    yield from (f"Stranded: item {number} still waits in its sequence" for number in evidence.stranded)


def _retries(evidence):
    """An attempt has a retry if the queue's settings say so, and only then. An open step needs a check for that."""
    in_a_step = {step.origin for step in evidence.steps if step.state == "open" and not has_check(step.payload)}
    ids = {(row.origin, row.attempt): row.id for row in evidence.attempts}
    last = {row.origin: row.attempt for row in evidence.attempts}
    for row in evidence.attempts:
        settings = QUEUES[row.queue]
        is_due = row.status in settings.get("retry_on", ()) and row.attempt <= settings["max_retries"]
        retry = ids.get((row.origin, row.attempt + 1))
        is_overruled = row.status == "abandoned" and "A later run reported" in (row.error or "")
        if is_overruled or (row.origin in in_a_step and row.attempt == last[row.origin]):
            is_due = False
        if is_due != bool(retry) or retry != row.retried_as:
            yield f"Wrong retry: attempt {row.attempt} ({row.id}) is {row.status}, and its retry is {retry}"


def _nothing_is_stuck(evidence):
    waiting = ("new", "in_progress", "postponed")
    yield from (f"Stuck: {row.id} is {row.status}" for row in evidence.attempts if row.status in waiting)
    yield from (f"Stuck: {each.body} is {each.state}" for each in evidence.messages if each.state != "received")


def _errors(evidence):
    for call in evidence.calls:
        fair = (
            (*_FAIR_ERRORS, "WrongStatus", "NotAllowed")
            if call.verb.startswith(("answer", "approve"))
            else _FAIR_ERRORS
        )
        if call.error and not call.error.startswith(fair):
            yield f"Wrong error: {call} raised {call.error}"
    for name, log in evidence.logs.items():
        if log.count("Traceback") > log.count(_ORPHANED_AT_ITS_START):
            yield f"Wrong error: {name} has a traceback"


def _integrity(evidence):
    yield from (f"Corrupt: {line}" for line in evidence.corruption)
