import pytest

pytestmark = pytest.mark.on("sqlite")

ODATA = "Assets/UiPath.Server.Configuration.OData."


def ways_to_read(caller, name):
    return [
        caller.send("POST", f"{ODATA}GetRobotAssetByNameForRobotKey", json={"assetName": name, "robotKey": "vm-1"}),
        *(caller.get(path, filter=f"Name eq '{name}'", top=1) for path in ("Assets", f"{ODATA}GetFiltered")),
    ]


def test_only_a_robot_of_its_queue_gets_a_credential(tray, caller, robot, key):
    tray.assets.set("erp", {"Username": "robot1", "Password": "tiger-lily-7"}, queues="invoices")
    direct, *listed = (answer.json() for answer in ways_to_read(robot, "erp"))
    assert [each["value"] for each in listed] == [[direct]] * 2
    assert (direct["CredentialUsername"], direct["CredentialPassword"]) == ("robot1", "tiger-lily-7")

    for other in (*map(caller, ("dispatcher", "viewer", "operator", "admin")), caller("robot", "orders")):
        assert [(each.status, b"tiger" in each.data) for each in ways_to_read(other, "erp")] == [(403, False)] * 3
    assert [each.json()["errorCode"] for each in ways_to_read(robot, "crm")] == [1002] * 3
    assert robot.get("Assets").status == 400
