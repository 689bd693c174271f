// Plays a stretch of a recording, or says why the browser cannot.

const LENGTH_TOLERANCE_S = 1.5;
const audio = $("#viewer audio");
const player = { length: 0, wanted: null, stopAt: Infinity, playsAtOnce: false };

const warn = (text) => ($("#audio-note").textContent = text);

/** Where a browser can fetch the recording, if anywhere. */
function audioAddress(name) {
  const escaped = (path) => path.split("/").map(encodeURIComponent).join("/");
  const recording = data.root + name;
  if (data.audio) return data.audio + escaped(name);
  if (/^https?:/.test(recording)) return recording;
  return recording.startsWith("/") ? `file://${escaped(recording)}` : null;
}

/** Nothing is fetched until it is played. */
function loadAudio(entry) {
  Object.assign(player, {
    length: lengthOf(entry),
    wanted: null,
    stopAt: Infinity,
    playsAtOnce: false,
  });
  audio.preload = "none";
  audio.removeAttribute("src");
  audio.load();
  const address = audioAddress(entry.name);
  if (address) audio.src = address;
  audio.hidden = !address;
  warn("");
}

/** Makes a stretch the next thing that Play plays. */
function cue(start, end = Infinity, playsAtOnce = false) {
  Object.assign(player, { wanted: start, stopAt: end, playsAtOnce });
  if (audio.readyState >= audio.HAVE_METADATA) seek();
}

function play(start, end) {
  if (audio.hidden) {
    warn("A browser cannot reach this audio. Build the report with --audio-url to play it.");
    return;
  }
  // Only once its header is in is it known whether the browser can reach `start`.
  if (audio.error || audio.readyState < audio.HAVE_METADATA) {
    audio.preload = "metadata";
    audio.load();
  }
  cue(start, end, true);
}

/** A browser that cannot reach a time goes to the nearest that it can, without a word. */
function whyOutOfReach(time) {
  const reach = audio.seekable.length ? audio.seekable.end(audio.seekable.length - 1) : 0;
  if (time <= reach) return "";
  if (!reach) {
    return (
      `The audio cannot start at ${clock(time)}, because its server does not answer range ` +
      "requests. Play starts it from the beginning."
    );
  }
  return (
    `The audio cannot start at ${clock(time)}, because this browser takes it to end at ` +
    `${clock(reach)}. Browsers guess the length of a file with no index, such as bare AAC.`
  );
}

function doubtOfPlace() {
  if (Math.abs(audio.duration - player.length) <= LENGTH_TOLERANCE_S) return "";
  const length = Number.isFinite(audio.duration) ? clock(audio.duration) : "an unknown time";
  return (
    `This browser takes the audio to last ${length}, not ${clock(player.length)}, ` +
    "so what it plays may be from another moment."
  );
}

function seek() {
  const { wanted, playsAtOnce } = player;
  const refusal = wanted === null ? "" : whyOutOfReach(wanted);
  warn(refusal || doubtOfPlace());
  if (wanted === null) return;
  player.wanted = null;
  audio.currentTime = refusal ? 0 : wanted;
  if (refusal) stop();
  else if (playsAtOnce) audio.play().catch(() => {}); // the error event reports a failure
}

function stop() {
  audio.pause();
  player.stopAt = Infinity;
}

/** `onProgress` is called as the audio moves on. */
function connectPlayer(onProgress) {
  audio.ontimeupdate = () => {
    onProgress();
    if (audio.currentTime >= player.stopAt) stop();
  };
  // Time updates go on in a hidden tab, but come too seldom to stop at a segment's edge.
  audio.onplay = function eachFrame() {
    if (audio.paused) return;
    audio.ontimeupdate();
    requestAnimationFrame(eachFrame);
  };
  audio.onloadedmetadata = seek;
  audio.onerror = () =>
    warn("The audio is out of reach from here, or in a format that this browser lacks.");
}
