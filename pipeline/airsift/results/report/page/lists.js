// The lists that lead to a timeline: dead air, failures, and the recordings themselves.

const badge = (text) => element("span", { className: "badge" }, text);
const nameCell = ({ name }) => (timelines.has(name) ? timelineLink(name, name) : isolated(name));

function airedCell(item, { inDoubt } = item) {
  const time = element("span", { className: "time" }, airTime(item));
  return div("", time, ...(inDoubt ? [badge(IN_DOUBT)] : []));
}

/** Opens the timeline round a silence, and plays from just before it. */
function silenceLink(name, start, length) {
  if (!timelines.has(name)) return isolated(name);
  const margin = Math.max(2 * LEAD_IN_S, length / 10);
  const to = Math.min(start + length + margin, lengthOf(timelines.get(name)));
  const times = { from: Math.max(start - margin, 0), to, at: Math.round(100 * start) / 100 };
  return timelineLink(name, name, times, playLeadIn);
}

function showDeadAir() {
  const row = (silence) => {
    const { station, duration_s: length, start_s: start } = silence;
    const name = silence.recording.slice(data.root.length);
    const link = silenceLink(name, start, length);
    const aired = airedCell(silence, timelines.get(name));
    return [link, station ?? "–", aired, clock(start), `${number(length, 1)} s`];
  };
  const headings = ["Recording", "Station", "Aired", "#At", "#Lasted"];
  $("#dead-air").hidden = !sum(grandTotal.seconds);
  fillTable($("#dead-air table"), headings, data.deadAir.map(row), "There was no long silence.");
}

function causeDetails({ status, example, varies, count }, cause) {
  const entries = data.recordings.filter((entry) => entry.causes?.includes(cause));
  const row = (entry) => [
    nameCell(entry),
    entry.station ?? "–",
    airedCell(entry),
    entry.error ?? "–",
  ];
  const list = div("");
  fillPaged(list, ["Recording", "Station", "Aired", "Reason"], entries, row);
  const likeness = varies ? [element("span", { className: "quiet" }, " (and others like it)")] : [];
  const tally = element("span", { className: "tally" }, `${number(count)} ${status}`);
  const summary = element("summary", {}, tally, " ", isolated(example), ...likeness);
  return element("details", {}, summary, list);
}

function showFailures() {
  const incomplete = countOf("failed") + countOf("partial");
  const listed = data.recordings.filter((entry) => entry.causes).length;
  const outside = data.scope.archive.incomplete - incomplete;
  const isAll = countOf("recordings") === data.scope.archive.recordings;
  $("#failures").hidden = !countOf("recordings");
  $("#failures .causes").append(...data.failures.map(causeDetails));
  $("#failures .note").textContent = sentences(
    !incomplete && `Every recording ${isAll ? "" : "that this report covers "}was read whole.`,
    outside && `The rest of the archive has ${counted(outside, "failed or partial recording")}.`,
    sum(data.failures.map(({ count }) => count)) > incomplete &&
      "A recording with several causes is counted under each.",
    listed < incomplete &&
      `This page names the latest ${number(listed)} of ${number(incomplete)}. For all of them, run: ` +
        `airsift query OUT "FROM recordings WHERE status != 'ok'" --format csv`,
  );
}

function recordingRow(entry) {
  const { status, error, segments } = entry;
  const name = div("", nameCell(entry), ...(status === "ok" ? [] : [" ", badge(status)]));
  const content = div("");
  if (segments)
    content.append(strip("Labels from start to end", segmentsOf(entry), 0, lengthOf(entry)));
  if (error) content.append(div("quiet", error));
  return [
    name,
    entry.station ?? "–",
    airedCell(entry),
    content,
    segments ? clock(lengthOf(entry)) : "–",
  ];
}

function listRecordings() {
  const headings = ["Recording", "Station", "Aired", "Timeline", "#Length"];
  const isAll = data.recordings.length === countOf("recordings");
  const whenEmpty = `None found${isAll ? "" : " among those that this page holds"}.`;
  const query = $("#recordings input").value;
  fillPaged(
    $("#found"),
    headings,
    query ? search(query) : data.recordings,
    recordingRow,
    whenEmpty,
  );
}

function find(query) {
  $("#recordings input").value = query;
  listRecordings();
  $("#recordings input").scrollIntoView();
}

function showRecordings() {
  const labelled = countOf("recordings") - countOf("failed");
  $("#recordings").hidden = !countOf("recordings");
  $("#viewer").hidden = !timelines.size;
  if (timelines.size < labelled) {
    $("#recordings > .note").textContent =
      `This page holds the timelines of ${number(timelines.size)} of ${number(labelled)} ` +
      "recordings: the latest of each station, and those with the longest dead air. For others, " +
      "build it with --station, --since, --until or --recording.";
  }
  $("#recordings input").oninput = listRecordings;
  listRecordings();
}
