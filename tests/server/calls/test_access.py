"""Every route against every kind of caller. A new operation fails here until it has been given a role."""

import shutil

import pytest

import worktray
from tests.server.calling import Http, begun, contents, status_on
from tests.server.scene import GROUP, MARK, Scene
from tests.support.server import serve
from worktray.protocol.operations import all_operations, items, questions, work

ROLES = ["approver", "viewer", "robot", "operator", "admin"]
APPROVERS_READ = ["GetItem", "ListFiles", "ReadFile", "ListQuestions", "ListAwaited"]
CHANGES_OPEN_TO = {
    "approver": "Approve Reject",
    "robot": """
        Add AddMany AddAndTake UploadPart Take TakeMany Hold Renew Update Attach Detach Succeed Exchange
        SucceedMany Fail
        Postpone Release Abandon StartWorkflow CloseWorkflow CreateMailbox DeleteMailbox Send Receive
        Unreceive RaiseAlert DismissAlert CheckIn StartRobot EndRobot
        Cancel DiscardUpload Ask AskApproval SendAnswer BeginStep FinishStep FailStep AppendLog AddEvidence
    """,
    "operator": """
        Retry Delete RetryAll SettleAll UpdateAll DeleteAll Pause Resume Forget DeleteWorkflow ReleaseAll
        DrainMachine ResumeMachine RestartMachine RemoveMachine
    """,
    "admin": """
        CreateQueue Configure DeleteQueue CreateToken UpdateToken RevokeToken SetGrant DeleteGrant EndSessions
        BeginMove FinishMove UndoMove
        SetSchedule Unschedule Apply PruneAudit BlankAudit Subscribe EditSubscription Unsubscribe SendTest Resend
        SetAsset DeleteAsset RotateKey
    """,
}


def least_role(operation):
    if operation.__name__ in APPROVERS_READ:
        return "approver"
    if operation.method == "GET":
        higher = {
            "ListTokens": "admin",
            "ListSubscriptions": "admin",
            "ListAudit": "operator",
            "ReadEvidence": "operator",
            "IsReady": "robot",
        }
        higher["ListAssets"] = "admin"
        higher |= {"ListGrants": "admin", "ListPeople": "admin"}
        return higher.get(operation.__name__, "viewer")
    (role,) = (role for role, names in CHANGES_OPEN_TO.items() if operation.__name__ in names.split())
    return role


@pytest.fixture(scope="module")
def staged(tmp_path_factory):
    path = tmp_path_factory.mktemp("scene") / "tray.db"
    with worktray.connect(path) as tray:
        tokens = {role: tray.tokens.create(role, role, groups=None if role == "robot" else GROUP) for role in ROLES}
        tokens["revoked"] = tray.tokens.create("revoked", "admin")
        tray.tokens.revoke("revoked")
        return path, Scene(tray), tokens


@pytest.mark.parametrize("operation", all_operations(), ids=lambda operation: operation.__name__)
def test_a_route_needs_a_good_token_and_its_role(operation, staged, path, key):
    original, scene, tokens = staged
    shutil.copy(original, path)
    call, rank = scene.call_of(operation), ROLES.index(least_role(operation))
    with serve(path, token=tokens["admin"]) as served, Http(served.url, None) as api:
        before = contents(path)
        for token in (None, "wt_unknown", tokens["revoked"]):
            refusal = api.send(call, token)
            assert (refusal.status, refusal.headers["WWW-Authenticate"]) == (401, "Bearer")
        assert [api.send(call, tokens[role]).status for role in ROLES[:rank]] == [403] * rank
        assert contents(path) == before
        needs_more = questions.Decision | items.Cancel
        allowed = [role for role in ROLES[rank:] if not (role == "robot" and isinstance(call, needs_more))]
        first, *again = (api.send(call, tokens[role]) for role in allowed)
        assert first.status < 300, first.data
        assert not {401, 403, 500} & {answer.status for answer in again}


@pytest.mark.on("sqlite", "postgres")
def test_a_token_for_another_queue_touches_and_learns_nothing(database_url):
    with worktray.connect(database_url) as tray:
        scene = Scene(tray)
        own = tray.create_queue("own")
        own.add()
        mine = own.take(lease=None)
    on_queues = [operation for operation in all_operations() if not operation.path.startswith("/v1/workflows")]
    calls = [scene.call_of(operation) for operation in on_queues]
    calls += [scene.call_of(each, queue=scene.queue_id) for each in on_queues if "{queue}" in each.path]
    calls += [scene.call_of(each, id=2) for each in on_queues if "{id}" in each.path]
    calls += [
        scene.call_of(work.SucceedMany, queue="own"),
        scene.call_of(items.Add, queue="own", after=scene.held_id),
        scene.call_of(items.Add, queue="own", id=scene.held_id),
        scene.call_of(items.Add, queue="own", after_batch={"queue": scene.queue_id, "label": "b"}),
        scene.call_of(work.Succeed, id=mine.id, claim=mine.claim, then={scene.queue_id: [{}]}),
    ]
    with serve(database_url) as served, Http(served.url, served.new_token("admin", "own")) as api:
        before = contents(database_url)
        for call in calls:
            answer = api.send(call)
            is_a_list_of_its_own = type(call).__name__ in (
                "ListAlerts",
                "ListAudit",
                "GetReport",
                "GetWorkload",
                "GetOwnToken",
                "ListQueues",
                "ListRobots",
                "ListMachines",
                "WaitForWork",
                "Renew",
                "ListQuestions",
                "ListAwaited",
            )
            assert answer.status in ((200,) if is_a_list_of_its_own else (400, 403, 404)), (call, answer.data)
            assert answer.status == 403 or not call.needs_all_queues
            assert MARK.encode() not in answer.data, call
        assert contents(database_url) == before
        assert api("GET", "/v1/queues/payrol").data == api("GET", f"/v1/queues/{MARK}").data
        assert api("GET", "/v1/backup").status == 403
        figures = api("GET", "/metrics").data.decode()
        assert 'queue="own"' in figures
        assert MARK not in figures
        assert "worktray_request" not in figures


def test_a_robot_needs_its_claim_and_cannot_force(served, remote, api):
    robot, item = served.new_token("robot"), remote.queue("invoices").add()
    for method, target, arguments in [
        ("PATCH", "", {"stage": "x"}),
        ("PATCH", "", {"stage": "x", "claim": "c", "force": True}),
        ("POST", "/succeed", {"force": True, "note": "n"}),
        ("PUT", "/files/a", {"content": ""}),
        ("DELETE", "", {"claim": "c"}),
    ]:
        assert api(method, f"/v1/items/{item.id}{target}", arguments, token=robot).status == 403
    assert api("POST", f"/v1/items/{item.id}/succeed", token=robot).json()["title"] == "NotHolder"
    overridden = api("POST", "/v1/queues/invoices", headers={"X-HTTP-Method-Override": "DELETE"}, token=robot)
    assert overridden.status == 403


def test_only_health_and_the_description_are_open(served, api):
    paths = ["/healthz", "/openapi.json", "/metrics", "/v1/backup", "/v1/nowhere"]
    assert [api("GET", path, token=None).status for path in paths] == [200, 200, 401, 401, 401]
    assert api("GET", "/v1/backup", token=served.new_token("operator")).status == 403


def test_a_caller_is_refused_before_its_body_is_read(served, api):
    for token, status in (("wt_unknown", 401), (served.new_token("viewer"), 403)):
        with begun(served, "/v1/queues/invoices/items", token, length=1000) as connection:
            assert status_on(connection) == status


def test_a_revoked_token_fails_at_its_next_call(served, remote):
    with worktray.connect(served.url, token=remote.tokens.create("r", "robot")) as robot:
        assert robot.queues() == []
        remote.tokens.revoke("r")
        with pytest.raises(worktray.NotAllowed, match="revoked"):
            robot.queues()


def test_the_worker_is_named_by_a_header_or_else_by_the_token(served, remote, api):
    remote.queue("invoices").add_many([{}, {}])
    token = served.new_token("robot", name="pay")
    assert api("POST", "/v1/queues/invoices/take", token=token).json()["worker"] == "pay"
    with worktray.connect(served.url, token=token, worker="Büro 7\r\nX: %41") as tray:
        assert tray.queue("invoices").take().worker == "Büro 7\r\nX: %41"
