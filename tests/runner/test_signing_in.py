import re

import pytest

from tests.server.console.provider import SECRET, Provider

pytestmark = pytest.mark.on("sqlite")


@pytest.mark.parametrize(("line", "variable"), [('oidc_secret = "${OIDC}"', "OIDC"), ("", "WORKTRAY_OIDC_SECRET")])
def test_up_signs_people_in_at_the_files_provider(up, tray, monkeypatch, line, variable):
    monkeypatch.setenv(variable, SECRET)
    tray.grants.set("AP", "viewer")
    with Provider() as provider:
        provider.add("anna", roles=["AP"])
        running = up(f"""
            [queues.invoices]
            [serve]
            port = 0
            oidc_issuer = "{provider.url}"
            oidc_client_id = "worktray"
            oidc_claim = "roles"
            oidc_scopes = ["profile"]
            {line}
        """)
        page = provider.sign_in(re.search(r"http://127.0.0.1:\d+", running.log)[0], "anna")
        running.stop()
    assert ("Sign out" in page.actions, provider.refresh_tokens, SECRET in running.log) == (True, {}, False)
