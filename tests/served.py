"""`night serve` as its user meets it: in Chromium, or, for policy, through the forms of its pages.

served = Served(world)
assert "Dropped N-1" in served.page("/").press("Drop (N-1)").result
"""

import contextlib
import json
import shutil
import time
from html.parser import HTMLParser

import httpx2

PHONE, DESKTOP = {"width": 390, "height": 844}, {"width": 1280, "height": 800}


class Served:
    def __init__(self, world, *flags, **env):
        self.process = world.start("serve", "--json", "--port", "0", *flags, **env)
        self.url = json.loads(_first_line(self.process))["url"]
        self.origin, _, self.token = self.url.partition("/?token=")
        self.client = httpx2.Client(base_url=self.origin, follow_redirects=True, trust_env=False, timeout=60)
        self.client.get(self.url).raise_for_status()

    def page(self, address="/", status=200):
        response = self.client.get(address)
        assert response.status_code == status, response.text
        return Page(self, response)

    def end(self):
        """All that it printed."""
        self.client.close()
        if self.process.poll() is None:
            self.process.terminate()
        printed = "".join(self.process.communicate(timeout=60))
        assert self.process.returncode == 0 and "Traceback" not in printed, printed
        return printed


def _first_line(process):
    line = process.first_line() if hasattr(process, "first_line") else process.stdout.readline()
    assert line, process.communicate()
    return line


class Page(HTMLParser):
    def __init__(self, served, response):
        super().__init__()
        self.served, self.address, self.html = served, str(response.url), response.text
        self.forms, self.links, self.tags = [], [], set()
        self._texts, self._open = {"page": "", "result": ""}, []
        self.feed(self.html)
        self.text, self.result = (" ".join(self._texts[name].split()) for name in ("page", "result"))

    @property
    def buttons(self):
        return [form["label"] for form in self.forms]

    def press(self, label, *, wait=True, **typed):
        """The first button whose label begins so. Returns the page that follows."""
        form = next((each for each in self.forms if each["label"].startswith(label)), None)
        assert form, f"no {label} among {self.buttons}"
        sent = self.served.client.post(
            "/press", data=form["fields"] | typed, headers={"Origin": self.served.origin}
        )
        page = Page(self.served, sent.raise_for_status())
        return page.finished() if wait else page

    def finished(self):
        page = self
        while "Working on it" in page.result:
            time.sleep(0.1)
            page = self.served.page(self.address)
        return page

    def follow(self, text):
        return self.served.page(next(link["href"] for link in self.links if text in link["label"]))

    def handle_starttag(self, tag, attrs):
        attrs = dict(attrs)
        self.tags.add(tag)
        if tag == "form":
            self.forms.append({"label": "", "fields": {}})
        elif tag == "a":
            self.links.append({"label": attrs.get("aria-label", ""), "href": attrs["href"]})
        elif tag == "input" and attrs.get("type") not in ("radio", "checkbox"):
            self.forms[-1]["fields"][attrs["name"]] = attrs.get("value", "")
        elif tag == "textarea":
            self._field = attrs["name"]
        if tag in ("div", "button", "a", "textarea"):
            self._open.append(attrs.get("id") if tag == "div" else tag)

    def handle_endtag(self, tag):
        if tag in ("div", "button", "a", "textarea"):
            self._open.pop()

    def handle_data(self, data):
        self._texts["page"] += data
        self._texts["result"] += data if "result" in self._open else ""
        if "textarea" in self._open:
            self.forms[-1]["fields"][self._field] = data
        elif "button" in self._open:
            self.forms[-1]["label"] += data
        elif "a" in self._open:
            self.links[-1]["label"] += data


@contextlib.contextmanager
def tab(chromium, url, size, **options):
    """Signed in. No script of the page may fail, nor break its policy, nor the page grow too wide."""
    page, faults = chromium.new_context(viewport=size, **options).new_page(), []
    page.set_default_timeout(60_000)
    page.on("pageerror", lambda error: faults.append(error))
    page.on("console", lambda said: "Content Security" in said.text and faults.append(said.text))
    page.goto(url)
    yield page
    assert not faults and page.evaluate("document.documentElement.scrollWidth") <= size["width"]
    page.context.close()


@contextlib.contextmanager
def browser():
    """The system's Chromium, with no traffic of its own."""
    from playwright.sync_api import sync_playwright

    program = shutil.which("chromium")
    assert program, "These tests need Chromium on PATH."
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=["--disable-quic", "--disable-gpu"])
