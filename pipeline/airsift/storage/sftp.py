"""SFTP, with the `sftp` extra."""

import paramiko
from fsspec.implementations.sftp import SFTPFileSystem

_CHUNK_BYTES = 1 << 15


class Sftp(SFTPFileSystem):
    def _connect(self) -> None:
        """As fsspec does, but a server whose key differs from `known_hosts` gets no password."""
        self.client = paramiko.SSHClient()
        self.client.load_system_host_keys()
        self.client.set_missing_host_key_policy(self.host_key_policy)
        options = {k: v for k, v in self.ssh_kwargs.items() if k != "use_listings_cache"}
        self.client.connect(self.host, **options)
        self.ftp = self.client.open_sftp()
        self.ftp.get_channel().settimeout(options["timeout"])

    def cat_file(self, path: str, start: int | None = None, end: int | None = None) -> bytes:
        with self.ftp.open(path, "rb") as file:
            size = file.stat().st_size
            start, end = start or 0, size if end is None else min(end, size)
            # Asked for all at once, the chunks cost one round trip and not one each.
            chunks = [(at, min(_CHUNK_BYTES, end - at)) for at in range(start, end, _CHUNK_BYTES)]
            return b"".join(file.readv(chunks)) if chunks else b""

    def disconnect(self) -> None:
        self.client.close()
