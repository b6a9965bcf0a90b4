"""Plain HTTP to a server: as a program with a token, and as a browser that has signed in."""

import re

import urllib3

from benchmarks.harness import PATIENCE


class Web:
    def __init__(self, place, **headers):
        self._pool = urllib3.connection_from_url(place.url, timeout=PATIENCE, retries=False)
        self._headers = {"Authorization": f"Bearer {place.token}", "Cookie": self._sign_in(place.token), **headers}

    def _sign_in(self, token):
        visitor = {"Cookie": "worktray_visitor=benchmark"}
        proof = re.search(
            r'name="proof" value="(\w+)"', self._pool.request("GET", "/sign-in", headers=visitor).data.decode()
        )
        answer = self._pool.request("POST", "/sign-in", fields={"proof": proof[1], "token": token}, headers=visitor)
        return answer.headers["set-cookie"].partition(";")[0]

    def get(self, path, **query):
        return self._checked(self._pool.request("GET", path, fields=query, headers=self._headers))

    def post(self, path, **body):
        return self._checked(self._pool.request("POST", path, json=body, headers=self._headers))

    @staticmethod
    def _checked(response):
        if response.status >= 300:
            raise AssertionError(f"{response.url} answered {response.status}: {response.data[:300]!r}")
        return response
