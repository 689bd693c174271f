"""Decoding steps that go wrong for some file names, and a driver that dies between two writes."""

import os
import resource
import signal
import sys
import time

from airsift.analysis import steps

label_or_split = steps.label_or_split


def unlucky_step(media, *arguments):
    if media.suffix == ".crash":
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        os.kill(os.getpid(), signal.SIGSEGV)
    if media.suffix == ".hang":
        time.sleep(600)
    return label_or_split(media, *arguments)


def main():
    """`airsift ARGS`, killed just before its Nth change to the tables or their journal."""
    from airsift.cli import main as airsift_main
    from airsift.engine import committer, tasks
    from airsift.tables import output

    changes_left = [int(sys.argv.pop(1))]

    def fatal(change):
        def counted(*arguments, **options):
            changes_left[0] -= 1
            if changes_left[0] < 0:
                os.kill(os.getpid(), signal.SIGKILL)
            return change(*arguments, **options)

        return counted

    output.write_bytes, output.remove_file = fatal(output.write_bytes), fatal(output.remove_file)
    output.Output._publish = fatal(output.Output._publish)
    # Many small commits and merges, so that kills land in all kinds of them.
    tasks.PACK_S, committer.COMMIT_EVERY_S, committer.MOST_SMALL_PARTS = 0.01, 0.05, 1
    airsift_main()


if __name__ == "__main__":
    main()
