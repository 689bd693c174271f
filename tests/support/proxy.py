"""A loopback proxy in front of MinIO that delays, fails and counts requests."""

import contextlib
import http.client
import random
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class Proxy(ThreadingHTTPServer):
    daemon_threads = True
    request_queue_size = 256

    def __init__(self, endpoint, *, delay_s=0.0, failing=0.0, seed=0):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.target = endpoint.removeprefix("http://")
        self.endpoint = f"http://127.0.0.1:{self.server_port}"
        self.delay_s, self.failing, self.random = delay_s, failing, random.Random(seed)
        self.away = False
        self.refuses = lambda method, path: False
        self.refusal = 403, "AccessDenied"
        self.requests = []
        """Method, path and the bytes of the answer, for each request that was passed on."""
        self.faults = 0

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.05], daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def handle_error(self, *_):
        """Clients hang up."""


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def relay(self):
        proxy = self.server
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        time.sleep(proxy.delay_s)
        fault = None
        if proxy.away or proxy.random.random() < proxy.failing:
            fault = "drop" if proxy.away else proxy.random.choice(["500", "503", "drop", "cut"])
            proxy.faults += 1
        if proxy.refuses(self.command, self.path):
            return self.fail(*proxy.refusal)
        if fault in ("500", "503"):
            return self.fail(int(fault), "InternalError" if fault == "500" else "SlowDown")
        self.close_connection = fault is not None
        if fault == "drop":
            return None
        with contextlib.closing(http.client.HTTPConnection(proxy.target)) as store:
            headers = {k: v for k, v in self.headers.items() if k.lower() != "expect"}
            store.request(self.command, self.path, body, headers)
            answer = store.getresponse()
            content = answer.read()
        proxy.requests.append((self.command, self.path, len(content)))
        if fault == "cut" and not content:
            return None  # it was done, but the client never hears so
        headers = {k: v for k, v in answer.getheaders() if k.lower() != "transfer-encoding"}
        if self.command != "HEAD":
            headers["Content-Length"] = len(content)
        return self.answer(
            answer.status, headers, content[: len(content) // 2] if fault else content
        )

    do_GET = do_HEAD = do_PUT = do_POST = do_DELETE = relay

    def fail(self, status, code):
        content = f"<Error><Code>{code}</Code><Message>{code}</Message></Error>".encode()
        self.answer(status, {"Content-Length": len(content)}, content * (self.command != "HEAD"))

    def answer(self, status, headers, content):
        self.send_response_only(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, *_):
        pass
