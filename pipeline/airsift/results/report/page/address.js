// The page's address names the open recording and the place in it: #recording=…&from=…&to=…&at=…

const SEAM_MS = 5000;
const WHEEL_REST_MS = 300;

function addressOf(recording, times = {}) {
  const given = Object.entries(times).filter(([, time]) => time !== null);
  const fields = given.map(([name, time]) => [name, Number(time.toFixed(2))]);
  return `#${new URLSearchParams([["recording", recording], ...fields])}`;
}

/** A link that opens a timeline. `then` follows a click, but not a reload. */
function timelineLink(text, name, times, then) {
  const href = addressOf(name, times);
  const onclick = (event) => {
    if (event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    history.pushState(null, "", href);
    followAddress();
    timeline.focus({ preventScroll: true });
    then?.();
  };
  return element("a", { href, onclick }, text);
}

/** Links to the recordings that aired just before and after, where the page holds them. */
function neighbourLinks(entry) {
  const others = [...timelines.values()].filter(
    (one) => one !== entry && one.station === entry.station,
  );
  const leadsTo = (a, b) => Math.abs(a.aired + 1000 * lengthOf(a) - b.aired) <= SEAM_MS;
  const neighbours = [
    ["Previous recording", others.find((one) => leadsTo(one, entry))],
    ["Next recording", others.find((one) => leadsTo(entry, one))],
  ];
  return neighbours.filter(([, one]) => one).map(([text, one]) => timelineLink(text, one.name));
}

function followAddress() {
  const fields = new URLSearchParams(location.hash.slice(1));
  const name = fields.get("recording");
  const entry = timelines.get(name);
  const [latest] = timelines.values();
  const isLost = name !== null && !entry;
  $("#not-held").replaceChildren(
    ...(isLost ? ["This page holds no timeline of ", isolated(name), "."] : []),
  );
  openTimeline(entry ?? latest);
  $("#neighbours").replaceChildren(...neighbourLinks(view.entry));
  if (name !== null) $(isLost ? "#not-held" : "#viewer").scrollIntoView({ block: "nearest" });
  if (!entry) return;
  const [from, to, at] = ["from", "to", "at"].map((field) => parseFloat(fields.get(field)));
  if (Number.isFinite(at)) {
    choose(at);
    cue(view.chosen);
  }
  if (Number.isFinite(from) && to > from) look(from, to - from);
}

function rememberPlace() {
  const { entry, from, to, chosen } = view;
  const address = addressOf(entry.name, { from, to, at: chosen });
  if (address !== location.hash) history.replaceState(null, "", address);
}

/** Browsers limit how often the address may change, so it does when a gesture ends. */
function connectAddress() {
  let resting;
  timeline.addEventListener("wheel", (event) => {
    clearTimeout(resting);
    if (event.defaultPrevented) resting = setTimeout(rememberPlace, WHEEL_REST_MS);
  });
  timeline.addEventListener("pointerup", rememberPlace);
  timeline.addEventListener("keyup", (event) => event.key === "Tab" || rememberPlace());
  $("#viewer .head .controls").addEventListener("click", rememberPlace);
  addEventListener("hashchange", followAddress);
  followAddress();
}
