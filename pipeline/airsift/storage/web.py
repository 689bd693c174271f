"""Web servers. fsspec's own takes every page for a file, and every error for a missing one."""

from html.parser import HTMLParser
from typing import Any
from urllib.parse import urljoin

from fsspec.asyn import sync_wrapper
from fsspec.implementations.http import HTTPFileSystem


class WebFileSystem(HTTPFileSystem):
    async def _info(self, url: str, **_: Any) -> dict[str, Any]:
        # Not a HEAD, which a signed address does not allow.
        headers = {"Range": "bytes=0-0", "Accept-Encoding": "identity"}
        async with (await self.set_session()).get(self.encode_url(url), headers=headers) as reply:
            if reply.status != 416:  # which an empty file gives
                reply.raise_for_status()
            size = {200: reply.content_length, 416: 0}.get(reply.status)
            total = reply.headers.get("Content-Range", "").rpartition("/")[2]
            is_index = reply.content_type == "text/html" and "." not in reply.url.name
            return {
                "name": url,
                "type": "directory" if is_index else "file",
                "size": int(total) if total.isdigit() else size,
                **{key: reply.headers.get(key) for key in ("ETag", "Last-Modified")},
            }

    async def _ls(self, url: str, detail: bool = True, **_: Any) -> list[Any]:
        """What the folder's index page links to within it. Their sizes are not known yet."""
        folder, links = url.rstrip("/") + "/", _Links()
        links.feed((await self._cat_file(folder)).decode(errors="replace"))
        targets = (urljoin(folder, link).partition("#")[0] for link in links.found)
        kinds = {
            target.rstrip("/"): "directory" if target.endswith("/") else "unknown"
            for target in targets
            if target.startswith(folder)
            and (name := target.removeprefix(folder).rstrip("/"))
            and not {"/", "?"} & set(name)
        }
        return [{"name": name, "type": kind} if detail else name for name, kind in kinds.items()]

    ls = sync_wrapper(_ls)


class _Links(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.found: list[str] = []

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        self.found += [value for name, value in attrs if (tag, name) == ("a", "href") and value]
