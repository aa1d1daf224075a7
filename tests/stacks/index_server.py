"""Serves a folder on the loopback address, as a package index would."""

import contextlib
import functools
import http.server
import threading
from urllib.parse import urlsplit


class _Handler(http.server.SimpleHTTPRequestHandler):
    def send_head(self):
        self.server.requests.append(self.path)
        if self.server.authorization not in (None, self.headers["Authorization"]):
            return self.send_error(401)
        if len(self.server.requests) <= self.server.busy:
            self.send_response(429)
            self.send_header("Retry-After", "1")
            return self.end_headers()
        if self.path.startswith("http://"):  # asked as a proxy
            self.path = urlsplit(self.path).path
        if self.path.startswith("/moved/"):
            self.send_response(302)
            self.send_header("Location", self.path.removeprefix("/moved"))
            return self.end_headers()
        return super().send_head()

    def send_error(self, code, *_):
        super().send_error(self.server.absent if code == 404 else code)

    def log_message(self, *_):
        pass


@contextlib.contextmanager
def serving(folder, *, authorization=None, absent=404, tls=None, busy=0):
    """Yield the server, with its ``url`` and the ``requests`` it has had.

    ``absent`` is the status for a missing file. ``/moved/NAME`` redirects to ``/NAME``. The first ``busy``
    requests get a 429. As a proxy, it answers from its own folder.
    """
    handler = functools.partial(_Handler, directory=str(folder))
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        url = f"{'https' if tls else 'http'}://127.0.0.1:{server.server_port}"
        vars(server).update(url=url, requests=[], authorization=authorization, absent=absent, busy=busy)
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
