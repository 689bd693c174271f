// One recording's timeline: its labels, a row for each of its tags, and the moment that is chosen.

const NARROWEST_S = 5;
const LEAD_IN_S = 5;
const TICK_STEPS_S = [1, 2, 5, 10, 30, 60, 120, 300, 600, 1800, 3600, 7200, 21600, 86400, 604800];
const TICK_WIDTH_PX = 80;
const HINT = "Click or tap to listen. Drag to move, and pinch or scroll with Ctrl to zoom.";

const timeline = $("#timeline");
const view = { entry: null, segments: [], tags: [], length: 1, from: 0, to: 1, chosen: null };

const timeAt = (fraction) => view.from + fraction * (view.to - view.from);
const fractionAt = (time) => (time - view.from) / (view.to - view.from);
const indexAt = (time) =>
  Math.max(
    0,
    view.segments.findLastIndex(({ start }) => start <= time),
  );

function openTimeline(entry) {
  const [segments, tags] = [segmentsOf(entry), tagsOf(entry)];
  const length = lengthOf(entry) || NARROWEST_S;
  Object.assign(view, { entry, segments, tags, length, chosen: null });
  loadAudio(entry);
  const seconds = LABELS.map(() => 0);
  for (const { start, end, label } of segments) seconds[LABELS.indexOf(label)] += end - start;
  const facts = [
    entry.station && isolated(entry.station),
    isDated(entry) && `aired ${airTime(entry)}`,
    ...stacked(seconds).map(({ colour, size }) => `${colour} ${percent(size)}`),
  ];
  $("#viewer h3").textContent = entry.name;
  $("#facts").replaceChildren(
    ...facts
      .filter(Boolean)
      .flatMap((fact) => [" · ", fact])
      .slice(1),
  );
  $("#damage").textContent = entry.error ? `${capital(entry.error)}.` : "";
  $("#chosen").replaceChildren(element("span", { className: "quiet screen-only" }, HINT));
  $("#lead-in").hidden = true;
  look(0, Infinity);
}

/** Shows `width` seconds from `from`, or as near to that as the recording allows. */
function look(from, width) {
  const kept = Math.min(Math.max(width, NARROWEST_S), view.length);
  view.from = clamp(from, 0, view.length - kept);
  view.to = view.from + kept;
  drawTimeline();
}

/** About the point that far across, which is by default the chosen moment or else the middle. */
function zoom(factor, fraction) {
  const chosen = fractionAt(view.chosen ?? NaN);
  fraction ??= chosen >= 0 && chosen <= 1 ? chosen : 0.5;
  const width = Math.max((view.to - view.from) * factor, NARROWEST_S);
  look(timeAt(fraction) - fraction * width, width);
}

/** What is known of the segment at `time`, and of the tags there, a line for each. */
function describeMoment(time) {
  const { start, end, label, confidence, musicDb } = view.segments[indexAt(time)];
  const aired = `Aired ${airTime(view.entry, start)} to ${timeOfDay(view.entry, end)}`;
  const lines = [
    `${capital(label)}, ${clock(start)} to ${clock(end)}`,
    isDated(view.entry) && aired,
    `Lasts ${amount(end - start)}`,
    confidence !== null && `Confidence ${confidence} %`,
    Number.isFinite(musicDb) &&
      `Music ${Math.abs(musicDb)} dB ${musicDb > 0 ? "over" : "under"} the talk`,
  ];
  const tags = view.tags.flatMap(({ name, spans }) =>
    spans
      .filter((span) => span.start <= time && time < span.end)
      .map((span) => [
        isolated(tagName(name)),
        `, ${clock(span.start)} to ${clock(span.end)}`,
        span.confidence === null ? "" : `, confidence ${span.confidence} %`,
      ]),
  );
  return [...lines.filter(Boolean).map((line) => [line]), ...tags];
}

function choose(time) {
  view.chosen = clamp(time, 0, view.length);
  const [heading, ...lines] = describeMoment(view.chosen);
  const details = lines.map((line) => element("span", {}, ...line));
  $("#chosen").replaceChildren(element("b", {}, ...heading), ...details);
  $("#lead-in").hidden = audio.hidden;
  const width = view.to - view.from;
  look(
    view.chosen < view.from || view.chosen >= view.to ? view.chosen - width / 4 : view.from,
    width,
  );
}

const chosenSegment = () => view.segments[indexAt(view.chosen ?? view.from)];

/** Chooses the next or the previous place at which a segment or a tag starts. */
function step(direction) {
  const starts = [view.segments, ...view.tags.map(({ spans }) => spans)].map((spans) =>
    direction > 0
      ? spans.find(({ start }) => (view.chosen === null ? start >= view.from : start > view.chosen))
      : spans.findLast(({ start }) => start < (view.chosen ?? view.to)),
  );
  const times = starts.filter(Boolean).map(({ start }) => start);
  if (!times.length) return;
  choose(direction > 0 ? Math.min(...times) : Math.max(...times));
  cue(view.chosen);
}

/** An element that lies over the part of a span that is in view. */
function over({ start, end }, className, ...children) {
  const [left, right] = [start, end].map((time) => 100 * clamp(fractionAt(time), 0, 1));
  const style = `left: ${left}%; width: ${right - left}%`;
  return element("div", { className, style }, ...children);
}

function labelRow() {
  const { segments, from, to } = view;
  const width = timeline.clientWidth;
  const pixels = ({ start, end }) =>
    (width * (Math.min(end, to) - Math.max(start, from))) / (to - from);
  const visible = segments.slice(indexAt(from), indexAt(to) + 1);
  const names = visible.filter((one) => pixels(one) > 14 + 8 * one.label.length);
  const row = div("labels", strip("Labels", visible, from, to));
  row.append(...names.map((segment) => over(segment, `name on-${segment.label}`, segment.label)));
  if (view.chosen !== null) row.append(over(chosenSegment(), "chosen"));
  return row;
}

function timeAxis() {
  const most = (timeline.clientWidth || 800) / TICK_WIDTH_PX;
  const size = TICK_STEPS_S.find((seconds) => (view.to - view.from) / seconds <= most) ?? view.to;
  const ticks = [];
  for (
    let time = Math.ceil(view.from / size) * size;
    fractionAt(time) < 1 - 0.8 / most;
    time += size
  ) {
    const aired =
      size < 86400 ? timeOfDay(view.entry, time) : airTime(view.entry, time).slice(0, 10);
    ticks.push([fractionAt(time), ...(isDated(view.entry) ? [aired] : []), clock(time)]);
  }
  return axis(ticks);
}

function drawTimeline() {
  const tagRow = ({ name, spans }) =>
    div("tag", isolated(tagName(name)), strip(tagName(name), spans, view.from, view.to));
  $("#timeline .rows").replaceChildren(labelRow(), ...view.tags.map(tagRow), timeAxis());
  drawPlayhead();
}

function drawPlayhead() {
  const fraction = fractionAt(audio.currentTime || (view.chosen ?? NaN));
  $("#playhead").hidden = !(fraction >= 0 && fraction <= 1);
  $("#playhead").style.left = `${100 * fraction}%`;
}
