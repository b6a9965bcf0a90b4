def test_a_token_is_printed_alone_and_only_once(cli, queue):
    (token,) = cli("token", "create", "payer", "--role", "robot", "--queue", "invoices").out.splitlines()
    assert token.startswith("wt_")
    assert token not in cli("token", "list").out + cli("token", "list", "--json").out
    cli("token", "revoke", "payer")
    (listed,) = [each for each in cli.json("token", "list") if each["name"] == "payer"]
    assert (listed["role"], listed["queues"], bool(listed["revoked_at"])) == ("robot", ["invoices"], True)


def test_a_token_gets_a_person_and_loses_its_expiry(cli, tray):
    cli("grant", "set", "Staff", "--role", "viewer")
    cli("token", "create", "script", "--role", "operator", "--expires", "90d")
    assert "(missing)" in next(line for line in cli("token", "list").out.splitlines() if "script" in line)
    cli("token", "update", "script", "--person", "anna@example.com", "--remove", "expires")
    assert "anna@example.com (matches no sign-in)" in cli("token", "list").out
    assert tray.tokens.list()[-1].expires is None
    cli("token", "update", "script", status=2)


def test_a_grant_is_set_listed_and_deleted(cli, queue):
    cli("grant", "set", "/staff/AP", "--role", "approver", "--group", "finance", "--queue", "invoices")
    assert cli.json("grant", "list") == [
        {"member": "/staff/AP", "role": "approver", "queues": ["invoices"], "groups": ["finance"]}
    ]
    cli("grant", "delete", "/staff/AP")
    assert (cli("grant", "list").out, cli.json("people", "list")) == ("No grants.\n", [])
