"""The registry of what a net can score. A new output is a file here and an entry below."""

from airsift.models.net.outputs import activity, events, music_level, voice

OUTPUTS = {
    output.name: output
    for output in (*activity.OUTPUTS, voice.FEMALE, music_level.MUSIC_DB, *events.OUTPUTS)
}
