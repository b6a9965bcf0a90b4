import json

import pytest

pytestmark = pytest.mark.on("server")

LOGIN = {"user": "robot1", "password": "tiger-lily-7"}
UIPATH = """
    import json, os
    from uipath.platform import UiPath
    from uipath.platform.errors import EnrichedException

    def read():
        assets = UiPath(base_url=os.environ["WORKTRAY_URL"] + "/org/tenant", secret=os.environ["WORKTRAY_TOKEN"]).assets
        try:
            assets.retrieve("missing")
        except EnrichedException as error:
            missing = error.status_code
        return [
            assets.retrieve("erp").credential_username, assets.retrieve_credential("erp"),
            assets.retrieve_secret("key"), assets.retrieve("Bob's URL").value,
            assets.retrieve("tries").int_value, missing,
        ]

    with_robot_key = read()
    del os.environ["UIPATH_ROBOT_KEY"]
    print(json.dumps([with_robot_key, read()]))
"""
USE_THE_VAULT = """
    print(dict(vault.get_secret("erp")), dict(vault.get_secret("key")))
    for refused in (lambda: vault.get_secret("missing"), lambda: vault.set_secret(vault.get_secret("erp"))):
        try:
            refused()
        except RobocorpVaultError as error:
            print(error)
"""
VAULTS = {
    "robocorp": "from robocorp import vault; from robocorp.vault import RobocorpVaultError",
    "rpaframework": "from RPA.Robocorp.Vault import RobocorpVaultError, Vault; vault = Vault()",
}


@pytest.fixture(autouse=True)
def assets(tray, key):
    tray.assets.set("erp", LOGIN, queues="seeds")
    tray.assets.set("key", "snap-dragon-8", queues="seeds")


def test_uipaths_sdk_reads_assets_and_credentials(robot, tray):
    tray.assets.set("Bob's URL", "general", secret=False)
    tray.assets.set("Bob's URL", "own", secret=False, machine="desk-7")
    tray.assets.set("tries", 3, secret=False)
    expected = [[*LOGIN.values(), "snap-dragon-8", url, 3, 404] for url in ("own", "general")]
    assert json.loads(robot("uipath", "-c", UIPATH).stdout) == expected


@pytest.mark.parametrize("client", VAULTS)
def test_a_vault_reads_assets(robot, client):
    found, missing, refused = robot(client, "-c", f"    {VAULTS[client]}{USE_THE_VAULT}").stdout.splitlines()
    assert found == f"{LOGIN} {{'value': 'snap-dragon-8'}}"
    assert missing == "There is no asset 'missing'."
    assert refused.startswith("A robot cannot change an asset.")
