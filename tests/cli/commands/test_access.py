def test_a_token_is_printed_alone_and_only_once(cli, queue):
    (token,) = cli("token", "create", "payer", "--role", "robot", "--queue", "invoices").out.splitlines()
    assert token.startswith("wt_")
    assert token not in cli("token", "list").out + cli("token", "list", "--json").out
    cli("token", "revoke", "payer")
    (listed,) = [each for each in cli.json("token", "list") if each["name"] == "payer"]
    assert (listed["role"], listed["queues"], bool(listed["revoked_at"])) == ("robot", ["invoices"], True)
