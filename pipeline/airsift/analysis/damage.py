"""What could not be read of a recording, in words."""

from airsift.analysis.extract import ShardResult

IN_DOUBT = "air times are in doubt"
"""The summary and the report look for these words in `error`."""

_HOLES_NAMED = 3


def describe_damage(result: ShardResult) -> str | None:
    # A capture also starts inside a frame or two, which is no loss worth a report.
    starts_by_s = (result.ending.lead_s if result.ending else 0) + 0.5
    lost = [(start, end) for start, end in result.holes if start > 0 or end > starts_by_s]
    notes = []
    if lost:
        places = ", ".join(f"{start:.1f} to {end:.1f} s" for start, end in lost[:_HOLES_NAMED])
        more = f" and in {len(lost) - _HOLES_NAMED} more places" * (len(lost) > _HOLES_NAMED)
        total_s = sum(end - start for start, end in lost)
        notes.append(f"{total_s:.1f} s of audio is lost or damaged, from {places}{more}")
    if result.ending and result.ending.doubt_s is not None:
        notes.append(
            f"an unknown time may be lost at {result.ending.doubt_s:.1f} s, so later {IN_DOUBT}"
        )
    if result.ending and result.ending.shortfall_s:
        notes.append(
            f"the audio stops at {result.end_s:.1f} s, about {result.ending.shortfall_s:.0f} s "
            "before the end that the file declares or its size suggests"
        )
    elif result.ending and result.ending.error:
        notes.append(f"it cannot be read past {result.end_s:.1f} s ({result.ending.error})")
    return "; ".join(notes) or None
