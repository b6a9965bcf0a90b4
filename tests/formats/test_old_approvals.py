"""What worktray 0.2.0 stored about approvals and owners stays safe."""

import pytest

import worktray
from tests.formats import old_approvals, samples
from tests.support.databases import Clock
from tests.support.server import serve

pytestmark = pytest.mark.on("sqlite", "postgres")


@pytest.fixture
def old_url(kind, request, tmp_path):
    url = request.getfixturevalue("cluster").new_database() if kind == "postgres" else str(tmp_path / "old.db")
    samples.restore(old_approvals.TRAY, url)
    return url


@pytest.fixture
def queue(old_url, connect):
    return connect(old_url).queue("invoices")


@pytest.fixture
def connect_as(old_url, queue):
    with serve(old_url) as server:
        yield lambda name: worktray.connect(server.url, token=old_approvals.token_of(name))


def test_outdated_requests_are_withdrawn_and_outdated_approvals_are_void(queue):
    assert queue.take(tags="eu").name == "changed while asking"
    approvals = {item.name: list(item.approvals) for item in queue.take_many(10)}
    assert approvals == {"renamed after its approval": [], "approved": ["amount"]}

    (held,) = queue.find(name="renamed after its approval")
    held.release(force=True)
    earlier = queue.take().ask_approval("amount", "Pay?", of="finance").question.earlier
    assert (earlier.by, earlier.text, earlier.changes) == ("desk (ben)", "Pay 12000?", None)


def test_authors_still_cannot_approve(old_url, queue, connect_as, monkeypatch):
    Clock(old_url, monkeypatch).advance(100 * 365 * 86_400)
    (scheduled,) = [item for item in queue.find() if item.name.startswith("rent/")]
    queue.take(id=scheduled.id).ask_approval("amount", "Pay?", of="finance")
    with connect_as("anna") as anna, connect_as("ben") as ben:
        asking = anna.questions()
        assert [item.name for item in asking] == ["added by anna", "changed by anna", "renamed by anna", scheduled.name]
        for item in asking:
            with pytest.raises(worktray.NotAllowed, match="somebody else must approve"):
                item.approve()
            assert ben.item(item.id).approve().approvals


def test_a_workflow_belongs_to_the_token_that_had_the_name_then(connect_as):
    with connect_as("flows") as flows:
        flows.start_workflow(id=old_approvals.OF_THE_PRESENT).close()
        with pytest.raises(worktray.NotAllowed, match="did not start"):
            flows.start_workflow(id=old_approvals.OF_THE_REVOKED)
