"""An OpenID Connect provider on loopback. It checks what a client sends, and can be told to misbehave."""

import base64
import hashlib
import json
import threading
import time
from http.cookies import SimpleCookie
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from secrets import token_hex
from urllib.parse import parse_qsl, urlencode, urlsplit

from joserfc import jwt
from joserfc.jwk import ECKey, KeySet

from tests.server.console.person import Person

CLIENT, SECRET = "worktray", "the-clients-secret"
COMPANY = "Sign in with your company account"
_LOGIN = (
    '<form method="post" action="?{}"><label for="a">Account</label><input id="a" name="a"><button>Go</button></form>'
)


def new_key():
    return ECKey.generate_key("P-256", auto_kid=True)


class Provider(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.options = {"oidc_issuer": self.url, "oidc_client_id": CLIENT, "oidc_secret": SECRET}
        self.accounts = {}
        """The claims of each subject."""
        self.key = self.signing_key = new_key()
        self.wrong_claims, self.wrong_metadata = {}, {}
        self.only_in_userinfo = []
        self.scopes = ["openid", "profile", "email", "offline_access"]
        self.is_down = False
        self.may_answer, self.asked = threading.Event(), []
        self.may_answer.set()
        self.codes, self.refresh_tokens, self.access_tokens, self.issued = {}, {}, {}, []

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.may_answer.set()
        self.shutdown()
        self.server_close()

    def handle_error(self, request, client_address):
        """A client that has given up is no error."""

    def add(self, subject, *groups, **claims):
        self.accounts[subject] = {"name": subject.title(), "groups": list(groups), **claims}

    def way_back(self, person, subject, start="sign-in"):
        """The page that the browser gets when it returns from here."""
        page = person.open(start).press(COMPANY).follow("Continue")
        return page.press("Go", a=subject) if "Go" in page.actions else page

    def sign_in(self, url, subject, start="sign-in"):
        return self.way_back(Person(url), subject, start).press("Continue")

    def metadata(self):
        endpoints = {f"{name}_endpoint": f"{self.url}/{name}" for name in ("authorization", "token", "userinfo")}
        about = {"issuer": self.url, "jwks_uri": f"{self.url}/keys", "scopes_supported": self.scopes}
        return endpoints | about | {"id_token_signing_alg_values_supported": ["ES256"]} | self.wrong_metadata

    def tokens_for(self, form):
        """None if the code or the refresh token is not good. Each works once."""
        if form["grant_type"] == "refresh_token":
            asked = self.refresh_tokens.pop(form["refresh_token"], None)
        elif asked := self.codes.pop(form["code"], None):
            challenge = base64.urlsafe_b64encode(hashlib.sha256(form["code_verifier"].encode()).digest()).rstrip(b"=")
            if (challenge.decode(), form["redirect_uri"]) != (asked["code_challenge"], asked["redirect_uri"]):
                return None
        if not asked or asked["sub"] not in self.accounts:
            return None
        now, subject = int(time.time()), asked["sub"]
        claims = {"iss": self.url, "sub": subject, "aud": CLIENT, "iat": now, "exp": now + 300, "nonce": asked["nonce"]}
        claims |= {name: value for name, value in self.accounts[subject].items() if name not in self.only_in_userinfo}
        claims |= self.wrong_claims
        tokens = {"id_token": jwt.encode({"alg": "ES256", "kid": self.key.kid}, claims, self.signing_key)}
        self.access_tokens[tokens.setdefault("access_token", token_hex())] = subject
        if "offline_access" in asked["scope"]:
            self.refresh_tokens[tokens.setdefault("refresh_token", token_hex())] = asked
        self.issued += tokens.values()
        return tokens | {"token_type": "Bearer", "expires_in": 300}


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        provider, address = self.server, urlsplit(self.path)
        form = dict(parse_qsl(self.rfile.read(int(self.headers.get("content-length", 0))).decode()))
        provider.asked.append(address.path)
        provider.may_answer.wait(30)
        credential = self.headers.get("authorization", "").partition(" ")[2]
        if provider.is_down:
            self._send(503, "Down for maintenance")
        elif address.path == "/authorization":
            self._authorise(dict(parse_qsl(address.query)), form)
        elif address.path == "/token" and base64.b64decode(credential).decode() != f"{CLIENT}:{SECRET}":
            self._send(401, {"error": "invalid_client", "error_description": base64.b64decode(credential).decode()})
        elif address.path == "/token":
            tokens = provider.tokens_for(form)
            self._send(200 if tokens else 400, tokens or {"error": "invalid_grant"})
        elif address.path == "/userinfo":
            subject = provider.access_tokens[credential]
            self._send(200, {"sub": subject, **provider.accounts[subject]})
        else:
            self._send(
                200, KeySet([provider.key]).as_dict(private=False) if "keys" in self.path else provider.metadata()
            )

    do_POST = do_GET

    def _authorise(self, asked, form):
        cookie = SimpleCookie(self.headers.get("cookie", "")).get("account")
        subject = form.get("a") or (cookie and cookie.value)
        if subject in self.server.accounts:
            self.server.codes[code := token_hex()] = asked | {"sub": subject}
            answer = {"code": code}
        elif subject or asked.get("prompt") == "none":
            answer = {"error": "access_denied" if subject else "login_required"}
        else:
            return self._send(200, _LOGIN.format(urlencode(asked)))
        way_back = f"{asked['redirect_uri']}?{urlencode(answer | {'state': asked['state']})}"
        return self._send(303, "", {"Location": way_back, "Set-Cookie": f"account={subject or ''}"})

    def _send(self, status, content, headers=()):
        is_page = isinstance(content, str)
        self.send_response(status)
        for name, value in {"Content-Type": "text/html" if is_page else "application/json", **dict(headers)}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write((content if is_page else json.dumps(content)).encode())

    def log_message(self, *_):
        pass
