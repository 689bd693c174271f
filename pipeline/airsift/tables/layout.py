"""Where things lie under OUT."""

import os
import re
import time

from airsift.storage.locations import Location
from airsift.tables.registry import SCHEMAS

CONTROL = "_airsift"
SETTINGS = f"{CONTROL}/settings.json"
MODEL = f"{CONTROL}/model.airsift"
CATALOGUE = f"{CONTROL}/catalogue"
LOG = f"{CONTROL}/log"
LOCKS = f"{CONTROL}/lock"
STAGING = f"{CONTROL}/staging"
SHARDS = f"{CONTROL}/shards"
REPLACED = f"{CONTROL}/replaced"
DAMAGED = f"{CONTROL}/damaged"
DAMAGE_FOUND = f"{CONTROL}/damage-found"
JOURNAL = f"{CONTROL}/commit.json"
"""Format 1 only."""

PART_NAME = re.compile(r"part-\d{8}T\d{6}-[0-9a-f]{12}")

AIR_TIME_RULES = "air_time_rules"
"""The one entry of the settings that may change from job to job."""


def new_part_name() -> str:
    """No name is used twice, so a move or removal that comes late finds nothing to act on."""
    return f"part-{time.strftime('%Y%m%dT%H%M%S', time.gmtime())}-{os.urandom(6).hex()}"


def part_path(table: str, part: str, folder: str | None = None) -> str:
    # Outside its table a file does not end in .parquet, so that no glob takes it for rows.
    return f"{folder}/{part}.{table}" if folder else f"{table}/{part}.parquet"


def own_prefixes(out: Location) -> list[str]:
    """How the full names of the files that a job writes begin."""
    return [str(out.resolved() / name) for name in (CONTROL, *(f"{t}/part-" for t in SCHEMAS))]
