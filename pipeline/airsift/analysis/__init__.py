"""One recording, from audio to segments, with no storage and no scheduler."""
