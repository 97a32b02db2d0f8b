"""A real `tensorboard` process, a Chromium, and the Numerics tab seen through it."""

import contextlib
import json
import os
import re
import shutil
import signal
import subprocess
import sys
import tempfile
import time
import urllib.error
import urllib.parse
import urllib.request
from pathlib import Path

from playwright.sync_api import expect

PATIENCE_SECONDS = 60  # only ever waited out by a failing test

_opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
_INKED = """(over, [top, bottom, red]) => {
    const canvas = over.parentNode.querySelector("canvas");
    const { offsetLeft: x, offsetTop: y, clientWidth: width, clientHeight: height } = over;
    const pen = canvas.getContext("2d");
    const { data } = pen.getImageData(x, y + top * height, width, (bottom - top) * height);
    const found = new Set();
    for (let n = 0; n < data.length; n += 4) {
        const [r, g, b, alpha] = data.slice(n, n + 4);
        const inked = alpha > 120 && Math.max(r, g, b) - Math.min(r, g, b) > 40;
        if (inked && (r > 180 && g < 80) === red) found.add(((n / 4) % width) / width);
    }
    return [...found];
}"""


class Server:
    def __init__(self, url):
        self.url = url

    def get(self, path):
        """The status, headers and text of a path under TensorBoard's root."""
        try:
            reply = _opener.open(self.url + path, timeout=PATIENCE_SECONDS)
        except urllib.error.HTTPError as error:
            reply = error
        with reply:
            return reply.status, reply.headers, reply.read().decode()

    def ask(self, route, **parameters):
        """The JSON reply of one of the tab's routes."""
        query = urllib.parse.urlencode(parameters, doseq=True)
        status, _, text = self.get(f"data/plugin/numerics/{route}?{query}")
        assert status == 200, text
        return json.loads(text)

    def runs(self):
        """The runs by name, after a reload."""
        self.ask("runs", reload=1)
        wait_for(lambda: not self.ask("runs")["loading"])
        return {run["name"]: run for run in self.ask("runs")["runs"]}

    def trainings(self):
        """The trainings by name, after a reload."""
        self.runs()
        return {training["name"]: training for training in self.ask("runs")["trainings"]}

    def is_active(self):
        return json.loads(self.get("data/plugins_listing")[2])["numerics"]["enabled"]


def wait_for(condition):
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not (result := condition()):
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.05)
    return result


@contextlib.contextmanager
def serve(logdir, *flags, python=sys.executable, tensorflow=False, env=None):
    """Runs TensorBoard on a free loopback port. `logdir` may be None, for --logdir_spec.

    Unless `tensorflow`, it runs as where TensorFlow is not installed, and starts much sooner.
    """
    with tempfile.TemporaryDirectory() as folder:
        output = Path(folder, "output")
        hide = "" if tensorflow else "import sys; sys.modules['tensorflow'] = None; "
        command = [python, "-c", f"{hide}from tensorboard.main import run_main; run_main()"]
        command += ["--host=127.0.0.1", "--port=0", *flags]
        command += [] if logdir is None else [f"--logdir={logdir}"]
        with open(output, "wb") as file:
            process = subprocess.Popen(
                command,
                stdout=file,
                stderr=file,
                cwd=folder,
                env={**os.environ, "TMPDIR": folder, **(env or {})},
                start_new_session=True,
            )

        def address():
            text = output.read_text(errors="replace")
            assert process.poll() is None, text
            return re.search(r"at (http://127\.0\.0\.1:\S+/) ", text)

        try:
            yield Server(wait_for(address)[1])
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)  # its own group: it and its data server
            process.wait()


@contextlib.contextmanager
def serve_loaded(logdir):
    """As `serve`, once all the runs have been read."""
    with serve(logdir) as running:
        running.runs()
        yield running


def launch(playwright):
    """The Chromium on PATH, or else Playwright's own."""
    found = map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))
    return playwright.chromium.launch(
        executable_path=next(filter(None, found), None),
        args=["--disable-background-networking", "--disable-component-update", "--no-proxy-server"],
    )


class Tab:
    """`page` is TensorBoard's page, and `frame` the tab inside it."""

    def __init__(self, page, server):
        self.page, self.server = page, server
        self.frame = page.frame_locator("iframe[src*='name=numerics']")
        self.problems = []  # uncaught errors, and requests that were meant for another host
        page.on("pageerror", lambda error: self.problems.append(error.stack or error.message))
        origin = "/".join(server.url.split("/")[:3])
        page.route(re.compile(f"^(?!{re.escape(origin)}/)"), self._refuse)

    def _refuse(self, route):
        self.problems.append(f"a request for {route.request.url}")
        route.abort()

    def open(self, **place):
        """Opens the tab, with URL keys such as `run` and `zoom`, and waits for it to load."""
        keys = [f"&p.numerics.{k}={urllib.parse.quote(str(v), safe='')}" for k, v in place.items()]
        self.page.goto(f"{self.server.url}#numerics{''.join(keys)}")
        expect(self.frame.locator(".verdict, .empty, main > .notice")).to_be_visible()
        return self.settle()

    def settle(self):
        """Waits until no request is under way, and none has followed from the last."""
        self.frame.locator(".activity").evaluate(
            """async (bar) => {
                for (let calm = 0; calm < 4; calm = bar.ariaBusy === "true" ? 0 : calm + 1)
                    await new Promise((go) => requestAnimationFrame(() => setTimeout(go, 10)));
            }"""
        )
        return self

    def panel(self, name):
        """Such as "Verdict", "Loss", "Heat map" or "Step table"."""
        return self.frame.get_by_role("region", name=name, exact=True)

    def button(self, name):
        return self.frame.get_by_role("button", name=name, exact=True)

    def area(self, name):
        """A chart's plotting area."""
        over = self.panel(name).locator(".u-over")
        over.scroll_into_view_if_needed()
        return over

    def point(self, name, share, y=40):
        """The place on the page that lies at a share of a chart's width."""
        box = self.area(name).bounding_box()
        return box["x"] + share * box["width"], box["y"] + y

    def inked(self, name, top=0, bottom=1, red=False):
        """Where a chart has coloured ink between two heights. All are shares of its area."""
        return self.settle().area(name).evaluate(_INKED, [top, bottom, red])

    def hover(self, name, share, y=40):
        """Returns the tooltip."""
        self.settle().page.mouse.move(*self.point(name, share, y))
        return self.frame.get_by_role("tooltip")

    def copied(self, button):
        """What a button puts on the clipboard. The page needs the permissions for that."""
        self.button(button).click()
        expect(self.frame.get_by_text("Copied")).to_be_visible()
        expect(self.frame.get_by_text("Copied")).to_be_hidden()
        return self.page.evaluate("navigator.clipboard.readText()")

    def reload(self):
        """Presses TensorBoard's own reload button."""
        self.page.locator("app-header-reload button").click()
