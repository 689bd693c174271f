"""A loopback stand-in for S3 that only lists, for more keys than MinIO takes in good time."""

import bisect
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

_ENTRY = (
    "<Contents><Key>{}</Key><LastModified>2020-01-01T00:00:00.000Z</LastModified><Size>57600000"
    "</Size><ETag>9b2cf535f27731c974343645a3985328</ETag><StorageClass>STANDARD</StorageClass>"
    "</Contents>"
)


class ListingServer(ThreadingHTTPServer):
    daemon_threads = True
    request_queue_size = 256

    def __init__(self, keys, delay_s):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.keys, self.delay_s, self.answered = sorted(keys), delay_s, []
        self.endpoint = f"http://127.0.0.1:{self.server_port}"
        threading.Thread(target=self.serve_forever, args=[0.05], daemon=True).start()


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        asked, keys = dict(parse_qsl(urlsplit(self.path).query)), self.server.keys
        first = bisect.bisect(keys, asked.get("continuation-token", asked.get("start-after", "")))
        page = keys[first : first + int(asked["max-keys"])]
        self.server.answered.append(len(page))
        time.sleep(self.server.delay_s)
        more = first + len(page) < len(keys)
        body = "".join(map(_ENTRY.format, page)) + f"<IsTruncated>{str(more).lower()}</IsTruncated>"
        body += f"<NextContinuationToken>{page[-1]}</NextContinuationToken>" if more else ""
        content = f"<ListBucketResult>{body}</ListBucketResult>".encode()
        self.send_response_only(200)
        self.send_header("Content-Length", len(content))
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, *_):
        pass
