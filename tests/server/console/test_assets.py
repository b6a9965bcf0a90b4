import pytest

pytestmark = [pytest.mark.on("sqlite"), pytest.mark.usefixtures("key", "queue")]

SAVE = "Save the asset"


def test_an_admin_changes_a_password_alone(admin, tray, monkeypatch):
    form = admin.open("assets").follow("New login")
    refused = form.press(SAVE, Name="erp", User="robot1", Password="tiger-lily-7")
    assert "must name the queues" in refused.text
    listed = refused.press(SAVE, User="robot1", Password="tiger-lily-7", queues="invoices")
    changed = listed.follow("Change erp").press(SAVE, Password="0042")
    assert tray.assets.get("erp") == {"user": "robot1", "password": "0042"}

    own = changed.follow("Change erp").follow("Give a machine").press(SAVE, Machine="vm-2", User="u2", Password="p2")
    monkeypatch.setenv("WORKTRAY_MACHINE", "vm-2")
    assert tray.assets.get("erp") == {"user": "u2", "password": "p2"}
    own.follow("Delete erp on vm-2").press("Delete the asset")
    assert tray.assets.get("erp")["user"] == "robot1"
    assert not any("tiger" in page.html or "robot1" in page.html for page in (refused, listed, changed, own))


def test_a_slip_replaces_nothing(admin, tray):
    tray.assets.set("pin", "0042", queues="invoices")
    tray.assets.set("tries", "3", secret=False)
    page = admin.open("assets")
    assert "already" in page.follow("New secret").press(SAVE, Name="pin", Value="1", queues="invoices").text
    assert "not valid" in page.follow("Change pin").press(SAVE, Value='{"a": tiger}').text
    for name in ("pin", "tries"):
        page.follow(f"Change {name}").press(SAVE, description="Kept")
    assert [(tray.assets.get(each.name), each.description) for each in tray.assets.list()] == [
        ("0042", "Kept"),
        ("3", "Kept"),
    ]
    page.follow("Change tries").press(SAVE, Value="4")
    assert tray.assets.get("tries") == 4


def test_a_password_does_not_pass_through_the_sign_in_page(admin, tray):
    form = admin.open("assets").follow("New login")
    tray.tokens.revoke("chief")
    page = form.press(SAVE, Name="erp-login", User="robot1", Password="tiger-lily-7", queues="invoices")
    assert "erp-login" in page.html
    assert "tiger" not in page.html
