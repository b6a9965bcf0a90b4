"""Plain HTTP to a server: as a program with a token, and as a browser that has signed in."""

import re
from secrets import token_hex

import urllib3

from benchmarks.harness import PATIENCE, expect


def _hidden_fields(page):
    return dict(re.findall(r'type="hidden" name="(\w+)" value="([^"]*)"', page.data.decode()))


class Web:
    def __init__(self, place, **headers):
        self._pool = urllib3.connection_from_url(place.url, timeout=PATIENCE, retries=False)
        self._key = token_hex()  # what the page's script adds to each form
        self._headers = {"Authorization": f"Bearer {place.token}", "Cookie": self._sign_in(place.token), **headers}

    def _sign_in(self, token):
        visitor = {"Cookie": "worktray_visitor=benchmark"}
        form = _hidden_fields(self._pool.request("GET", "/sign-in", headers=visitor))
        fields = form | {"token": token, "key": self._key}
        answer = self._pool.request("POST", "/sign-in", fields=fields, headers=visitor)
        return answer.headers["set-cookie"].partition(";")[0]

    def get(self, path, **query):
        return self._checked(self._pool.request("GET", path, fields=query, headers=self._headers))

    def post(self, path, **body):
        return self._checked(self._pool.request("POST", path, json=body, headers=self._headers))

    def submit(self, path, **fields):
        """Opens a page and sends its form."""
        fields |= _hidden_fields(self.get(path)) | {"key": self._key}
        answer = self._pool.request("POST", path, fields=fields, headers=self._headers)
        expect(answer.status, 303, f"the status of the form at {path}")

    @staticmethod
    def _checked(response):
        if response.status >= 300:
            raise AssertionError(f"{response.url} answered {response.status}: {response.data[:300]!r}")
        return response
