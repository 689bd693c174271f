// The lists that lead to a timeline: dead air, and the recordings themselves.

const ROWS_A_PAGE = 15;

/** A name that opens its timeline, at the segment that starts at `start` if that is given. */
function linkTo(recording, start) {
  const entry = data.timelines.find((timeline) => timeline.recording === recording);
  if (!entry) return shortName(recording);
  const onclick = () => {
    openTimeline(entry);
    if (start !== undefined) choose(indexAt(start + 0.01));
    $("#viewer").scrollIntoView({ block: "nearest" });
  };
  return element("button", { className: "link", onclick }, shortName(recording));
}

function showDeadAir() {
  const rows = data.deadAir.map(({ station, aired, duration_s, recording, start_s }) => [
    station ?? "–",
    localTime(aired),
    linkTo(recording, start_s),
    clock(start_s),
    amount(duration_s),
  ]);
  const headings = ["Station", "Aired", "Recording", "#At", "#Lasted"];
  fillTable($("#dead-air table"), headings, rows, "There was no long silence.");
}

function recordingRow(entry) {
  const segments = segmentsOf(entry);
  const outlines = LABELS.map(() => "");
  for (const { start, end, label } of segments) outlines[label] += box(start, 0, end - start, 1);
  const duration = segments.at(-1).end;
  const strip = picture("strip", duration, outlines, "Labels from start to end");
  return [linkTo(entry.recording), entry.station ?? "–", localTime(entry.aired), strip, clock(duration)];
}

function listRecordings(most) {
  const words = $("#recordings input").value.toLowerCase().split(/\s+/);
  const found = data.timelines.filter(({ text }) => words.every((word) => text.includes(word)));
  const headings = ["Recording", "Station", "Aired", "Timeline", "#Length"];
  fillTable($("#recordings table"), headings, found.slice(0, most).map(recordingRow), "None found.");
  $("#more").hidden = found.length <= most;
  $("#more").onclick = () => listRecordings(most * 3);
}

function showRecordings() {
  const labelled = countOf("recordings") - countOf("failed");
  $("#recordings").hidden = !data.timelines.length;
  if (!data.timelines.length) return;
  for (const entry of data.timelines) {
    entry.text = [shortName(entry.recording), entry.station, localTime(entry.aired)].join(" ").toLowerCase();
  }
  if (data.timelines.length < labelled) {
    $("#recordings .note").textContent =
      `This page holds the timelines of ${number(data.timelines.length)} of ${number(labelled)} ` +
      "recordings: the latest of each station, and those with the longest dead air. For others, " +
      "build it with --station, --since, --until or --recording.";
  }
  $("#recordings input").oninput = () => listRecordings(ROWS_A_PAGE);
  listRecordings(ROWS_A_PAGE);
  connectTimeline();
  openTimeline(data.timelines[0]);
}
