"""Real FTP, SFTP and web servers on loopback. Each yields the URL of a folder."""

import asyncio
import contextlib
import functools
import http.server
import socket
import sys
import threading

import asyncssh
from aiohttp import web

from tests.support.servers import free_port, running, wait_until

USER, PASSWORD = "archive", "a-test-password"


@contextlib.contextmanager
def ftp_server(folder):
    port = free_port()
    options = ["-i", "127.0.0.1", "-p", port, "-d", folder, "-u", USER, "-P", PASSWORD]
    with running([sys.executable, "-m", "pyftpdlib", *options]):
        wait_until(lambda: not socket.create_connection(("127.0.0.1", port)).close())
        yield f"ftp://{USER}:{PASSWORD}@127.0.0.1:{port}"


@contextlib.contextmanager
def _loop():
    """Yields a function that runs a coroutine in another thread."""
    loop = asyncio.new_event_loop()
    thread = threading.Thread(target=loop.run_forever, daemon=True)
    thread.start()
    try:
        yield lambda work: asyncio.run_coroutine_threadsafe(work, loop).result()
    finally:
        loop.call_soon_threadsafe(loop.stop)
        thread.join()


class _Login(asyncssh.SSHServer):
    def password_auth_supported(self):
        return True

    def validate_password(self, username, password):
        return (username, password) == (USER, PASSWORD)


@contextlib.contextmanager
def sftp_server(folder):
    async def listen():
        return await asyncssh.listen(
            "127.0.0.1",
            0,
            server_factory=_Login,
            server_host_keys=[asyncssh.generate_private_key("ssh-ed25519")],
            sftp_factory=functools.partial(asyncssh.SFTPServer, chroot=bytes(folder)),
        )

    with _loop() as run, contextlib.closing(run(listen())) as server:
        yield f"sftp://{USER}:{PASSWORD}@127.0.0.1:{server.get_port()}"


@contextlib.contextmanager
def web_server(folder, busy_at_first=2):
    """It serves ranges, and answers the first requests with 503."""
    refusals = [web.HTTPServiceUnavailable() for _ in range(busy_at_first)]

    @web.middleware
    async def busy(request, handler):
        if refusals:
            raise refusals.pop()
        return await handler(request)

    app, port = web.Application(middlewares=[busy]), free_port()
    app.router.add_static("/", folder, show_index=True)
    runner = web.AppRunner(app, shutdown_timeout=0.1)
    with _loop() as run:
        run(runner.setup())
        run(web.TCPSite(runner, "127.0.0.1", port).start())
        yield f"http://127.0.0.1:{port}"
        run(runner.cleanup())


@contextlib.contextmanager
def plain_web_server(folder):
    """It ignores ranges."""
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=folder)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        server.handle_error = lambda *_: None  # clients hang up
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()
