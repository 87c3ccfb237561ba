"""Chromium's trace viewer, in a browser that is driven through the DevTools protocol on pipes.

Debian builds Chromium without chrome://tracing, but has the same viewer in the package
golang-1.19-src. TRACE_VIEWER may name another folder with its two files.
"""

import json
import os
import shutil
import subprocess
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

OPTIONS = [
    "--headless",
    "--remote-debugging-pipe",
    "--disable-gpu",
    "--disable-background-networking",
    "--disable-component-update",
    "--host-resolver-rules=MAP * ~NOTFOUND",
    "--no-proxy-server",
    "--log-level=3",
]
NO_DESKTOP = {f"DBUS_{bus}_BUS_ADDRESS": "disabled:" for bus in ("SYSTEM", "SESSION")}
VIEWER = Path(os.environ.get("TRACE_VIEWER", "/usr/share/go-1.19/src/cmd/trace/static"))
SHOW = """
    window.model = new tr.Model();
    new tr.importer.Import(model).importTraces([%s]);
    window.view = document.createElement('tr-ui-timeline-view');
    const tracks = document.createElement('track-view-container');
    tracks.id = 'track_view_container';
    Polymer.dom(view).appendChild(tracks);
    view.style = 'position: absolute; inset: 0';
    view.globalMode = true;
    Polymer.dom(document.body).appendChild(view);
"""


class Browser:
    def __init__(self, process, home):
        self.process = process
        self.home = home
        self.session = {}
        self.received = b""
        self.last_id = 0
        target = self.call("Target.createTarget", url="about:blank")
        self.session = self.call("Target.attachToTarget", **target, flatten=True)

    def call(self, method, **parameters):
        self.last_id += 1
        message = {"id": self.last_id, "method": method, "params": parameters, **self.session}
        self.process.stdin.write(json.dumps(message).encode() + b"\0")
        self.process.stdin.flush()
        while True:
            while b"\0" not in self.received:
                part = self.process.stdout.read1()
                assert part, "Chromium has ended"
                self.received += part
            text, self.received = self.received.split(b"\0", 1)
            if (reply := json.loads(text)).get("id") == self.last_id:
                assert "result" in reply, reply
                return reply["result"]

    def evaluate(self, script):
        result = self.call("Runtime.evaluate", expression=script, returnByValue=True)
        assert "exceptionDetails" not in result, result
        return result["result"].get("value")

    def await_true(self, script):
        deadline = time.monotonic() + 60
        while not self.evaluate(script):
            assert time.monotonic() < deadline, self.evaluate("document.body.innerText")
            time.sleep(0.1)

    def view_trace(self, path):
        """Scripts then have the viewer's `view` and `model`."""
        (self.home / "polyfill.js").write_bytes((VIEWER / "webcomponents.min.js").read_bytes())
        viewer = (VIEWER / "trace_viewer_full.html").read_text()
        page = self.home / "viewer.html"
        page.write_text(
            viewer.replace("<template", '<script src="polyfill.js"></script><template', 1)
        )
        self.call("Page.navigate", url=page.as_uri())
        self.await_true("!!window.CustomElements?.ready && document.readyState == 'complete'")
        self.evaluate(SHOW % json.dumps(Path(path).read_text()) + "; 0")
        self.await_true("!!view.trackViewContainer_")
        self.evaluate("view.model = model; 0")


@contextmanager
def chromium():
    program = shutil.which("chromium-headless-shell") or shutil.which("chromium")
    assert program, "Chromium is missing; tools/dev test installs it"
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as home:
        # Its sandbox does not work for root.
        user = {"user": "nobody", "extra_groups": []} if os.geteuid() == 0 else {}
        if user:
            shutil.chown(home, "nobody")
        # It wants the pipes as descriptors 3 and 4. The limit ends every wait for it.
        command = ["sh", "-c", 'exec timeout 180 "$@" 3<&0 4>&1 0</dev/null 1>&2', "sh", program]
        with subprocess.Popen(
            [*command, *OPTIONS, f"--user-data-dir={home}"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            cwd=home,
            env={"HOME": home, "PATH": os.defpath, **NO_DESKTOP},
            **user,
        ) as process:
            try:
                yield Browser(process, Path(home))
            finally:
                process.terminate()
