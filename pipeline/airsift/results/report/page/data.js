// The report's data, and the figures that follow from it.
"use strict";

const data = JSON.parse(document.querySelector("#data").textContent);
const LABELS = data.labels;
const TAGS = data.tags.names;
const TALK = ["speech", "both"];
const VOICES = ["female_voice", "male_voice"];
/** A share too small to change a percentage with one decimal. */
const NEGLIGIBLE = 0.0005;

const sum = (numbers) => numbers.reduce((a, b) => a + b, 0);
const clamp = (value, least, most) => Math.min(Math.max(value, least), most);
const countOf = (field) => sum(data.stations.map((station) => station[field]));

const lanesByName = [...data.stations.keys()].sort((a, b) =>
  data.stations[a].name.localeCompare(data.stations[b].name, "en", { numeric: true }),
);

/** Lists of seconds, each in the order of `LABELS`, added up. */
const added = (lists) => LABELS.map((_, label) => sum(lists.map((seconds) => seconds[label])));
const secondsOf = (seconds, labels) => sum(labels.map((label) => seconds[LABELS.indexOf(label)]));
const shareOf = (seconds, labels) => secondsOf(seconds, labels) / sum(seconds);

/** A model that gives voices tags all talk, so a month of talk with no tags had another model. */
const couldHaveTags = ({ tags, seconds }) =>
  tags.length > 0 || !TAGS.some((tag) => VOICES.includes(tag)) || !secondsOf(seconds, TALK);

/** Rows of `data.months` added up. `tags` has the seconds of each of `TAGS`. */
function totalOf(rows) {
  const tags = TAGS.map(() => 0);
  for (const [tag, seconds] of rows.flatMap((row) => row.tags)) tags[tag] += seconds;
  return {
    seconds: added(rows.map((row) => row.seconds)),
    foreground: sum(rows.map((row) => row.foreground)),
    unknownLevel: sum(rows.map((row) => row.unknownLevel)),
    tags,
    tagged: sum(rows.filter(couldHaveTags).map((row) => sum(row.seconds))),
  };
}

const grandTotal = totalOf(data.months);
const stationTotals = data.stations.map((_, lane) =>
  totalOf(data.months.filter((row) => row.lane === lane)),
);

const tagSeconds = (total, name) => total.tags[TAGS.indexOf(name)] ?? 0;
const voiceSeconds = (total) => sum(VOICES.map((voice) => tagSeconds(total, voice)));
const lacksLevels = ({ unknownLevel, seconds }) => unknownLevel > NEGLIGIBLE * sum(seconds);

// A measure gives a share `of` a total, or NaN where that is not known.
const labelMeasure = (name, labels) => ({
  name,
  labels,
  colour: labels[0],
  of: (total) => shareOf(total.seconds, labels),
});
const tagMeasure = (name, tag) => ({
  name,
  colour: "tag",
  of: (total) => total.tags[tag] / total.tagged,
});
const ANY_MUSIC = labelMeasure("Any music", ["music", "both"]);
const ANY_SPEECH = labelMeasure("Any speech", TALK);
const SILENCE = labelMeasure("Silence", ["silence"]);
const FOREGROUND = {
  name: "Foreground music",
  colour: "music",
  of: (total) => (lacksLevels(total) ? NaN : total.foreground / sum(total.seconds)),
};
const WOMEN = {
  name: "Women’s share of talk",
  colour: "tag",
  of: (total) => tagSeconds(total, "female_voice") / voiceSeconds(total),
};

/** A recording's segments, as `recordings.py` packed them. */
function segmentsOf({ segments: packed, levels = [] }) {
  const segments = [];
  for (let i = 0, start = 0, both = 0; i < packed.length; start += packed[i], i += 3) {
    const [length, label, confidence] = [packed[i], LABELS[packed[i + 1]], packed[i + 2]];
    const musicDb = label === "both" ? levels[both++] : null;
    segments.push({ start: start / 100, end: (start + length) / 100, label, confidence, musicDb });
  }
  return segments;
}

/** A recording's tags, each with its stretches. */
function tagsOf({ tags = [] }) {
  return tags.map(([tag, ...packed]) => {
    const spans = [];
    for (let i = 0; i < packed.length; i += 3) {
      const [start, length, confidence] = packed.slice(i, i + 3);
      spans.push({ start: start / 100, end: (start + length) / 100, confidence });
    }
    return { name: TAGS[tag], spans };
  });
}

const lengthOf = (entry) => sum(entry.segments.filter((_, i) => i % 3 === 0)) / 100;
const timelines = new Map(
  data.recordings.filter((entry) => entry.segments).map((entry) => [entry.name, entry]),
);
