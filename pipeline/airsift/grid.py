"""The time grids. All are anchored at the recording's start, so no result depends on sharding."""

SAMPLE_RATE = 16_000

SHORT_FRAMES_PER_S = 100
"""20 ms frames every 10 ms. Frame i starts at sample 160 i."""

LONG_FRAMES_PER_S = 40
"""50 ms frames every 25 ms. Frame i starts at sample 400 i."""

TICKS_PER_S = 10
"""Scores, levels and segment edges lie on ticks."""

CELLS_PER_S = 2

BLOCK_S = 5
"""Samples are turned into frames one block at a time, which keeps the spectra in cache."""

CHUNK_S = 60
"""Frames are turned into statistics and scores one chunk at a time. A shard is whole chunks."""

HALO_S = BLOCK_S
"""The context that a chunk sees on each side, where the recording has any."""
