"""Keeping credentials out of names, tables and messages."""

import re

_USER_INFO = re.compile(r"(?<=://)[^/@\s]*:[^/\s]*@")
_WEB_QUERY = re.compile(r"(https?://[^\s?]*)\?([^\s'\"]*?)(?=[:,.]?(?:[\s'\"]|$))")
_SECRET_FIELD = re.compile(
    r"x-amz-|x-goog-|.*(sig|token|key|secret|pass|auth|cred|expires|policy)", re.I
)


def without_secrets(text: str) -> str:
    """Drops passwords and signed queries from the URLs in a name or message."""
    return _WEB_QUERY.sub(_public_url, _USER_INFO.sub("", text)) if "://" in text else text


def _public_url(url: re.Match[str]) -> str:
    # The other fields stay: they may be all that tells two recordings apart.
    fields = [f for f in url[2].split("&") if not _SECRET_FIELD.match(f.partition("=")[0])]
    return f"{url[1]}?{'&'.join(fields)}" if fields else url[1]
