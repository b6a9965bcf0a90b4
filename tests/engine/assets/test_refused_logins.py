"""Which machines a refused login stops, and until when."""

import pytest

from worktray.protocol.operations.alerts import IsLoginRefused, RaiseAlert
from worktray.protocol.operations.assets import GetAsset

pytestmark = pytest.mark.on("sqlite", "postgres")


@pytest.fixture(autouse=True)
def assets(tray, queue, key):
    tray.assets.set("sap", "general", queues="invoices")
    tray.assets.set("sap", "own", machine="vm-3")
    for machine in (None, "vm-1"):
        tray.assets.set("folder", f"for {machine}", secret=False, machine=machine)


def refusal(tray, machine, names=("sap", "folder")):
    versions = [tray._link.call(GetAsset(name=name, machine=machine)).version for name in names]
    return RaiseAlert(queue="invoices", kind="login_refused", subject=machine, text="no", asset_versions=versions)


def barred(tray):
    return [n for n in (1, 2, 3) if tray._link.call(IsLoginRefused(queue="invoices", machine=f"vm-{n}"))]


def test_it_stops_the_machines_with_the_same_secrets_until_one_of_its_values_changes(tray):
    tray._link.call(refusal(tray, "vm-1"))
    tray.assets.set("sap", "general")
    tray.assets.set("sap", "own and new", machine="vm-3")
    assert barred(tray) == [1, 2]
    tray._link.call(refusal(tray, "vm-3"))
    tray.assets.set("sap", "new")
    assert barred(tray) == [3]
    tray.assets.delete("sap", machine="vm-3")
    assert barred(tray) == tray.alerts() == []


def test_a_login_without_assets_stops_all_until_it_is_dismissed(tray, queue):
    tray._link.call(refusal(tray, "vm-1", names=()))
    assert barred(tray) == [1, 2, 3]
    queue.dismiss("login_refused", "vm-1")
    assert barred(tray) == []


def test_a_value_that_has_been_replaced_since_raises_no_alert(tray):
    late = refusal(tray, "vm-1")
    tray.assets.set("sap", "new")
    tray._link.call(late)
    assert tray.alerts() == []
