"""As much of JATOS 3.11 as an experiment meets, on loopback.

A study link starts a run, whose page keeps one address. Each load of that page begins a new result,
which a PUT replaces. Without "Allow reload", a second load ends the run as failed. The script sends
its requests in turn, and redirects at the end only once the server has answered.
"""

import json
import threading
import zipfile
from dataclasses import dataclass, field
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

SCRIPT = """
var jatos = (() => {
  let queue = Promise.resolve();
  const request = (path, options) => {
    const sent = queue.then(() => fetch(path, options)).then((reply) => reply.text());
    queue = sent.catch(() => {});
    return sent.then((text) => (text === "ok" ? undefined : Promise.reject(text)));
  };
  const ready = fetch("initData").then(async (reply) => Object.assign(jatos, await reply.json()));
  return {
    onLoad: (start) => ready.then(() => start()),
    submitResultData: (body) => request("resultData", { method: "PUT", body }),
    showBeforeUnloadWarning() {},
    endStudy: (ok) => queue.then(() => location.assign(`../end?successful=${ok}`)),
    abortStudy: () => queue.then(() => location.assign("../abort")),
    endStudyAndRedirect(url, ok) {
      request(`../end?successful=${ok}`).then(() => location.assign(url), () => {});
    },
  };
})();
"""


@dataclass
class Run:
    query: dict
    results: list = field(default_factory=list)
    state: str = "STARTED"


class Jatos(ThreadingHTTPServer):
    """Serves `assets` as a study of one component. `health` is "up", "down" or "hung"."""

    def __init__(self, assets):
        super().__init__(("127.0.0.1", 0), Handler)
        self.assets, self.page, self.runs = assets, "jatos.html", []
        self.health, self.reloadable, self.worker_type = "up", True, "GeneralMultiple"
        self.link = f"http://127.0.0.1:{self.server_port}/publix/link"
        self.closing = threading.Event()

    def export_text(self, path):
        results = [data for run in self.runs for data in run.results if data is not None]
        path.write_text("".join(f"{data}\n" for data in results), "utf-8", newline="")
        return path

    def export_archive(self, path):
        with zipfile.ZipFile(path, "w") as archive:
            for k, run in enumerate(self.runs, 1):
                for number, data in enumerate(run.results, 10 * k):
                    archive.writestr(f"study_result_{k}/comp-result_{number}/data.txt", data or "")
            archive.writestr("metadata.json", '{"data": []}')
        return path


class Handler(SimpleHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def reply(self, text, kind="text/html", status=200, **headers):
        self.send_response(status)
        for name, value in {"Content-Type": kind, "Cache-Control": "no-store", **headers}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(text.encode())

    def is_up(self):
        if self.server.health == "hung":
            self.server.closing.wait()
        elif self.server.health == "down":
            self.reply("down")  # an error status would show in the console, which fails a test
        return self.server.health == "up"

    def do_PUT(self):
        data = self.rfile.read(int(self.headers["Content-Length"])).decode()
        if self.is_up():
            self.server.runs[int(self.path.split("/")[2])].results[-1] = data
            self.reply("ok")

    def do_GET(self):
        server, address = self.server, urlsplit(self.path)
        query, parts = dict(parse_qsl(address.query)), address.path.split("/")
        if parts[-1] == "link":
            server.runs.append(Run(query))
            return self.reply("", status=303, Location=f"{len(server.runs) - 1}/component/start")
        if parts[1] != "publix":
            return self.reply("elsewhere")
        run, name = server.runs[int(parts[2])], parts[-1]
        if name == "start":
            if run.results and not server.reloadable:
                run.state = "FAIL"
            if run.state != "STARTED":
                return self.reply("This study run is over.")
            run.results.append(None)
            return self.reply((server.assets / server.page).read_text("utf-8"))
        if name == "initData":
            known = {"studyId": "1", "workerId": str(41 + int(parts[2]))}
            known |= {"workerType": server.worker_type, "urlQueryParameters": run.query}
            known["componentProperties"] = {"reloadable": server.reloadable}
            return self.reply(json.dumps(known), "application/json")
        if name in ("end", "abort"):
            if self.is_up():
                ended = "FINISHED" if query.get("successful") == "true" else "FAIL"
                run.state = "ABORTED" if name == "abort" else ended
                self.reply("ok")
            return None
        text = SCRIPT if name == "jatos.js" else (server.assets / name).read_text("utf-8")
        return self.reply(text, self.guess_type(name))
