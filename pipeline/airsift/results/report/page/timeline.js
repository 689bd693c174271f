// One recording's timeline, to zoom, drag and play.

const NARROWEST_S = 5;
const TICK_STEPS_S = [1, 2, 5, 10, 30, 60, 120, 300, 600, 1800, 3600, 7200, 21600, 86400, 604800];
const canvas = $("#viewer canvas");
const audio = $("#viewer audio");
const view = { entry: null, segments: [], from: 0, to: 1, chosen: -1, stopAt: Infinity };

function segmentsOf({ segments: packed }) {
  const segments = [];
  for (let i = 0, start = 0; i < packed.length; start += packed[i], i += 3) {
    const [length, label, confidence] = packed.slice(i, i + 3);
    segments.push({ start: start / 100, end: (start + length) / 100, label, confidence });
  }
  return segments;
}

/** Where a browser can fetch the recording, if anywhere. */
function addressOf(recording) {
  const escaped = (path) => path.split("/").map(encodeURIComponent).join("/");
  if (data.audio) return data.audio + escaped(shortName(recording));
  if (/^https?:/.test(recording)) return recording;
  return recording.startsWith("/") ? `file://${escaped(recording)}` : null;
}

const timeAt = (fraction) => view.from + fraction * (view.to - view.from);
const indexAt = (time) => Math.max(0, view.segments.findLastIndex(({ start }) => start <= time));
const describe = ({ start, end, label }) => `${capital(LABELS[label])}, ${clock(start)} to ${clock(end)}`;

function openTimeline(entry) {
  audio.removeAttribute("src");
  audio.load();
  const address = addressOf(entry.recording);
  if (address) audio.src = address;
  audio.hidden = !address;
  Object.assign(view, { entry, segments: segmentsOf(entry), chosen: -1, stopAt: Infinity });
  $("#viewer h3").textContent = shortName(entry.recording);
  $("#playing").textContent = address
    ? "Click a segment to hear it. Drag to move; pinch, or scroll with Ctrl, to zoom."
    : "A browser cannot reach this audio. Build the report with --audio-url to play it.";
  look(0, Infinity);
}

function look(from, width) {
  const duration = view.segments.at(-1).end || NARROWEST_S;
  const kept = Math.min(Math.max(width, NARROWEST_S), duration);
  view.from = Math.min(Math.max(from, 0), duration - kept);
  view.to = view.from + kept;
  drawTimeline();
}

function zoom(factor, fraction = 0.5) {
  const width = Math.max((view.to - view.from) * factor, NARROWEST_S);
  look(timeAt(fraction) - fraction * width, width);
}

function choose(index) {
  view.chosen = Math.min(Math.max(index, 0), view.segments.length - 1);
  const { start, end } = view.segments[view.chosen];
  $("#playing").textContent = describe(view.segments[view.chosen]);
  look(end <= view.from || start >= view.to ? start : view.from, view.to - view.from);
}

function play() {
  if (audio.hidden || view.chosen < 0) return;
  if (audio.error) audio.load();
  audio.currentTime = view.segments[view.chosen].start;
  view.stopAt = view.segments[view.chosen].end;
  // The element's error event reports a failure.
  audio.play().catch(() => {});
}

function follow() {
  if (audio.currentTime >= view.stopAt) {
    audio.pause();
    view.stopAt = Infinity;
  }
  drawTimeline();
  if (!audio.paused) requestAnimationFrame(follow);
}

function drawTimeline() {
  const [width, band] = [canvas.clientWidth, canvas.clientHeight - 24];
  canvas.width = width * devicePixelRatio;
  canvas.height = canvas.clientHeight * devicePixelRatio;
  const pen = canvas.getContext("2d");
  pen.scale(devicePixelRatio, devicePixelRatio);
  pen.font = "12px system-ui, sans-serif";
  const x = (time) => (width * (time - view.from)) / (view.to - view.from);
  for (let index = indexAt(view.from); view.segments[index]?.start < view.to; index++) {
    const { start, end, label } = view.segments[index];
    const [left, right] = [Math.max(x(start), 0), Math.min(x(end), width)];
    pen.fillStyle = COLOURS[label];
    pen.fillRect(left, 0, right - left, band);
    pen.fillStyle = ["speech", "missing"].includes(LABELS[label]) ? "white" : "#1b222b";
    if (right - left > 14 + 7 * LABELS[label].length) pen.fillText(LABELS[label], left + 6, 18);
    if (index === view.chosen) pen.fillRect(left, band - 10, right - left, 4);
  }
  pen.fillStyle = "#5b6573";
  const step = TICK_STEPS_S.find((size) => x(view.from + size) >= 70) ?? view.to;
  for (let time = Math.ceil(view.from / step) * step; x(time) < width - 50; time += step) {
    pen.fillRect(x(time), band, 1, 18);
    pen.fillText(clock(time), x(time) + 4, band + 17);
  }
  if (audio.currentTime) pen.fillRect(x(audio.currentTime) - 1, 0, 2, band + 6);
}

function connectTimeline() {
  let grip = null;
  canvas.onpointerdown = (event) => {
    canvas.setPointerCapture(event.pointerId);
    grip = { x: event.clientX, from: view.from, moved: false };
  };
  canvas.onpointermove = (event) => {
    if (!grip || !(grip.moved ||= Math.abs(event.clientX - grip.x) > 4)) return;
    const width = view.to - view.from;
    look(grip.from - (width * (event.clientX - grip.x)) / canvas.clientWidth, width);
  };
  canvas.onpointercancel = () => (grip = null);
  canvas.onpointerup = (event) => {
    if (grip && !grip.moved) {
      choose(indexAt(timeAt(fractionAcross(canvas, event))));
      play();
    }
    grip = null;
  };
  canvas.onwheel = (event) => {
    if (!event.ctrlKey && !event.metaKey) return;
    event.preventDefault();
    zoom(Math.exp(event.deltaY / 200), fractionAcross(canvas, event));
  };
  const keys = {
    ArrowLeft: () => choose(view.chosen - 1),
    ArrowRight: () => choose(view.chosen + 1),
    Enter: play,
    "+": ($("#zoom-in").onclick = () => zoom(0.5)),
    "-": ($("#zoom-out").onclick = () => zoom(2)),
  };
  canvas.onkeydown = (event) => keys[event.key]?.();
  $("#zoom-all").onclick = () => look(0, Infinity);
  explain(canvas, (fraction) => {
    const segment = view.segments[indexAt(timeAt(fraction))];
    const lines = [describe(segment), [`Lasts ${amount(segment.end - segment.start)}`]];
    if (view.entry.aired !== null) lines.push([`Aired ${localTime(view.entry.aired + 1000 * segment.start)}`]);
    if (segment.confidence !== null) lines.push([`Confidence ${segment.confidence} %`]);
    return lines;
  });
  // Frames stop in a hidden tab, but time updates go on.
  audio.onplay = follow;
  audio.ontimeupdate = () => audio.currentTime >= view.stopAt && follow();
  audio.onerror = () => {
    $("#playing").textContent = "The audio is out of reach from here, or in a format that this browser lacks.";
  };
  addEventListener("resize", drawTimeline);
}
