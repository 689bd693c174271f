"""Decoding that goes wrong for some file names, and a driver killed or paused at a write."""

import itertools
import os
import re
import resource
import signal
import sys
import time

from airsift.analysis import steps

read_unless_long = steps.read_unless_long


def unlucky_step(analysis, media, *arguments):
    if media.suffix == ".crash":
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        os.kill(os.getpid(), signal.SIGSEGV)
    if media.suffix == ".hang":
        time.sleep(600)
    if media.suffix == ".bug":
        raise TypeError("a slip")
    return read_unless_long(analysis, media, *arguments)


def main():
    """`SIGNAL N ARGS`: airsift, sent that signal just before the Nth write of its commits."""
    from s3fs import S3FileSystem

    from airsift.cli import main as airsift_main
    from airsift.commands.label_job import LabelJob
    from airsift.engine import committer

    number, writes = signal.Signals[sys.argv.pop(1)], itertools.count(-int(sys.argv.pop(1)))

    def before_a_write(path):
        is_commit = re.search(
            r"\.parquet$|_airsift/(log|replaced|settings|model)[^.]*(\.\w+)*$", path
        )
        if is_commit and next(writes) == 0:
            os.kill(os.getpid(), number)

    def on_disk(event, arguments):
        if event in ("os.rename", "os.remove"):
            before_a_write(str(arguments[event == "os.rename"]))

    async def on_s3(fs, method, *arguments, **options):
        if str(method).startswith(("put_", "copy_", "delete_")):
            before_a_write(options["Key"])
        return await call_s3(fs, method, *arguments, **options)

    call_s3, S3FileSystem._call_s3 = S3FileSystem._call_s3, on_s3
    sys.addaudithook(on_disk)
    # Many small commits and merges, so that signals land in all kinds of them.
    LabelJob.pack_s, committer.COMMIT_EVERY_S, committer.MOST_SMALL_PARTS = 0.01, 0.05, 1
    airsift_main()


if __name__ == "__main__":
    main()
