"""Mail, chat and webhooks trust the same CAs: the system's, and those in WORKTRAY_CA_FILE."""

import sys

import pytest

from tests.server.certificates import make_certificates
from tests.support.receivers import Hook, mail_server, server_tls

pytestmark = [pytest.mark.on("sqlite"), pytest.mark.filterwarnings("ignore:Session.login_data")]


@pytest.fixture(params=["webhook", "chat", "starttls", "ssl"])
def receiver(request, tray, key):
    """Starts and subscribes a receiver with this certificate. Returns the list of what it gets."""

    def start(cert, its_key):
        tls = server_tls(cert, its_key)
        running = Hook(tls) if request.param in ("webhook", "chat") else mail_server(request.param, tls)
        target = running.__enter__()
        request.addfinalizer(lambda: running.__exit__(None, None, None))
        target.usual = 200
        url = f"mmosts://127.0.0.1:{target.server_port}/token" if request.param == "chat" else target.url
        target.secret = tray.subscribe("target", url).secret
        return target.accepted if isinstance(target, Hook) else target.mails

    return start


@pytest.fixture
def send_test(tray, deliver):
    """Returns why the test did not arrive."""

    def send():
        tray.send_test("target")
        deliver()
        return tray.subscriptions()[0].error

    return send


def test_a_companys_own_ca_is_trusted_once_it_is_given(receiver, send_test, tmp_path, monkeypatch):
    ca, *pair = make_certificates(tmp_path)
    got = receiver(*pair)
    assert (send_test(), got) == ("Its certificate is refused. For your company's own CA, set WORKTRAY_CA_FILE.", [])
    monkeypatch.setenv("WORKTRAY_CA_FILE", ca)
    assert (send_test(), len(got)) == (None, 1)


@pytest.mark.skipif(sys.platform != "linux", reason="Only on Linux can a test add a CA to the system's")
def test_the_systems_cas_are_trusted_beside_it(receiver, send_test, tmp_path_factory, monkeypatch):
    (ca, *pair), (other_ca, *_) = (make_certificates(tmp_path_factory.mktemp("ca")) for _ in range(2))
    monkeypatch.setenv("SSL_CERT_FILE", ca)
    monkeypatch.setenv("WORKTRAY_CA_FILE", other_ca)
    got = receiver(*pair)
    assert (send_test(), len(got)) == (None, 1)


def test_a_certificate_for_another_host_is_refused(receiver, send_test, tmp_path, monkeypatch):
    ca, *pair = make_certificates(tmp_path, host="elsewhere.test")
    monkeypatch.setenv("WORKTRAY_CA_FILE", ca)
    got = receiver(*pair)
    assert ("certificate is refused" in send_test(), got) == (True, [])


def test_teams_gets_a_card(tray, key, send_test, tmp_path, monkeypatch):
    ca, *pair = make_certificates(tmp_path)
    monkeypatch.setenv("WORKTRAY_CA_FILE", ca)
    with Hook(server_tls(*pair)) as teams:
        teams.usual = 202
        tray.subscribe("target", f"workflows://127.0.0.1:{teams.server_port}/0a1b2c/signature")
        assert send_test() is None
    (card,) = teams.accepted[0]["attachments"]
    assert (card["content"]["type"], "This is a test" in str(card)) == ("AdaptiveCard", True)


def test_a_wrong_password_for_mail_is_named_as_the_cause(tray, key, send_test, tmp_path, monkeypatch):
    ca, *pair = make_certificates(tmp_path)
    monkeypatch.setenv("WORKTRAY_CA_FILE", ca)
    with mail_server("starttls", server_tls(*pair)) as mailbox:
        tray.subscribe("target", mailbox.url.replace("sesame", "wrong"))
        assert send_test() == "The mail server refused the user or password (535)."
