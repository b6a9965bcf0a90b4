"""Somebody who uses the console over plain HTTP: they follow its links, and fill in its forms."""

import re
from html.parser import HTMLParser
from http.cookies import SimpleCookie
from secrets import token_hex
from urllib.parse import urlencode, urljoin

import urllib3


class Form:
    def __init__(self, action, method):
        self.action, self.method = action, method
        self.values = {}
        self.labels = {}
        self.buttons = {}


class Page(HTMLParser):
    def __init__(self, person, url, response):
        super().__init__()
        self.person, self.url, self.base = person, url, url
        self.status, self.headers, self.data = response.status, response.headers, response.data
        self.tags, self.links, self.forms, self._texts, self._open = [], [], [], [], {}
        self.html = self.data.decode() if "html" in self.headers.get("content-type", "") else ""
        self.feed(self.html)
        self.text = " ".join("".join(self._texts).split())

    def handle_starttag(self, tag, attributes):
        given = dict(attributes)
        self.tags.append((tag, given))
        self._open[tag] = given, len(self._texts)
        if tag == "base":
            self.base = urljoin(self.url, given["href"])
        elif tag == "form":
            self.forms.append(Form(urljoin(self.base, given["action"]), given.get("method", "get")))
        elif tag == "input" and "name" in given and given.get("type") != "file":
            values = self.forms[-1].values.setdefault(given["name"], [])
            if given.get("type") not in ("checkbox", "radio") or "checked" in given:
                values.append(given.get("value", ""))
        elif tag == "option" and "select" in self._open:
            values = self.forms[-1].values.setdefault(self._open["select"][0]["name"], [given["value"]])
            if "selected" in given:
                values[0] = given["value"]

    def handle_data(self, data):
        self._texts.append(data)

    def handle_endtag(self, tag):
        given, start = self._open.pop(tag, ({}, 0))
        text = "".join(self._texts[start:])
        if tag == "a":
            self.links.append((given.get("aria-label") or text.strip(), urljoin(self.base, given["href"])))
        elif tag == "button" and given.get("type") != "button":
            self.forms[-1].buttons[text.strip()] = given
        elif tag == "label" and "for" in given:
            self.forms[-1].labels[text] = given["for"]
        elif tag == "textarea":
            self.forms[-1].values[given["name"]] = [re.sub(r"\r?\n", "\r\n", text.removeprefix("\n"))]

    @property
    def actions(self):
        """The words on every link and button."""
        return {words for words, _ in self.links} | {words for form in self.forms for words in form.buttons}

    def form_with(self, button):
        return next(form for form in self.forms if button in form.buttons)

    def follow(self, start_of_words):
        return self.person.open(next(url for words, url in self.links if words.startswith(start_of_words)))

    def press(self, button, entries=(), *, headers=None, **more):
        """`entries` go by a field's label or its name. A file is (name, content)."""
        form = self.form_with(button)
        pressed, values = form.buttons[button], dict(form.values)
        for name, value in dict(entries, **more).items():
            values[form.labels.get(name, name)] = value if isinstance(value, list) else [value]
        if "name" in pressed:
            values[pressed["name"]] = [pressed["value"]]
        fields = [(name, value) for name, each in values.items() for value in each]
        action = urljoin(self.base, pressed.get("formaction", form.action))
        if form.method == "get":
            return self.person.open(f"{action}?{urlencode(fields)}")
        return self.person.open(action, fields, headers)


class Person:
    def __init__(self, url):
        self.url = url + "/"
        self.cookies = SimpleCookie()
        self.key = token_hex()
        """What the page's script adds to each form."""
        self._http = urllib3.PoolManager(retries=False)

    @property
    def session(self):
        """Its cookie."""
        return next(cookie for name, cookie in self.cookies.items() if name.startswith("worktray_session"))

    def sign_in(self, token):
        return self.open("sign-in").press("Sign in", token=token)

    def open(self, address, fields=None, headers=None):
        url = urljoin(self.url, address)
        cookies = "; ".join(f"{name}={each.coded_value}" for name, each in self.cookies.items() if each.value)
        options = {"headers": {"Cookie": cookies, **(headers or {})}, "redirect": False}
        if fields is None:
            response = self._http.request("GET", url, **options)
        else:
            fields = [*(field for field in fields if field[0] != "key"), ("key", self.key)]
            has_file = any(isinstance(value, tuple) for _, value in fields)
            response = self._http.request("POST", url, fields=fields, encode_multipart=has_file, **options)
        for cookie in response.headers.getlist("set-cookie"):
            self.cookies.load(cookie)
        if response.status == 303:
            return self.open(urljoin(url, response.headers["location"]))
        if response.status == 307:
            return self.open(urljoin(url, response.headers["location"]), fields)
        return Page(self, url, response)

    def exact(self, address):
        """The page as it is after its first update."""
        return self.open(address, headers={"HX-Request": "true"})

    def visit_everything(self):
        """Every page that links lead to, but for the many ways to filter the items."""
        pages, seen, to_do = [], set(), [self.url]
        while to_do:
            url = to_do.pop().partition("#")[0]
            path, _, query = url.partition("?")
            kind = path, frozenset(pair.partition("=")[0] for pair in query.split("&") if pair.startswith("cause"))
            if kind not in seen:
                seen.add(kind)
                pages.append(page := self.open(url))
                to_do += [url for _, url in page.links]
        return pages
