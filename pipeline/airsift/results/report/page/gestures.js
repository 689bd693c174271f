// Moving about the timeline with a mouse, fingers or the keyboard.

const CLICK_SLACK_PX = 5;

/** Plays on to the end of the segment. */
function playFrom(time) {
  choose(time);
  play(view.chosen, chosenSegment().end);
}

function playLeadIn() {
  play(Math.max(chosenSegment().start - LEAD_IN_S, 0));
}

/** One pointer drags, two pinch, and one that stays where it is plays. */
function connectPointers() {
  const pointers = new Map();
  let grip = null;
  const hold = () => {
    const [first, second = first] = pointers.values();
    const spread = Math.hypot(first.x - second.x, first.y - second.y);
    return { x: (first.x + second.x) / 2, spread: Math.max(spread, 1) };
  };
  const takeGrip = (hasMoved) => {
    const { x, spread } = hold();
    const time = timeAt(fractionAcross(timeline, x));
    grip = { x, spread, time, width: view.to - view.from, hasMoved };
  };
  const track = (event) => pointers.set(event.pointerId, { x: event.clientX, y: event.clientY });
  timeline.onpointerdown = (event) => {
    if (event.button) return;
    timeline.setPointerCapture(event.pointerId);
    track(event);
    takeGrip(pointers.size > 1);
  };
  timeline.onpointermove = (event) => {
    if (!pointers.has(event.pointerId)) {
      const time = timeAt(fractionAcross(timeline, event.clientX));
      showTip(describeMoment(time), event.clientX, event.clientY);
      return;
    }
    track(event);
    const { x, spread } = hold();
    grip.hasMoved ||= Math.abs(x - grip.x) > CLICK_SLACK_PX;
    if (!grip.hasMoved) return;
    const width = clamp((grip.width * grip.spread) / spread, NARROWEST_S, view.length);
    look(grip.time - width * fractionAcross(timeline, x), width);
  };
  timeline.onpointerup = timeline.onpointercancel = (event) => {
    if (!pointers.delete(event.pointerId)) return;
    if (pointers.size) takeGrip(true);
    else if (event.type === "pointerup" && !grip.hasMoved) playFrom(grip.time);
  };
  timeline.onpointerleave = hideTip;
}

function connectTimeline() {
  const keys = new Map([
    ["ArrowLeft", () => step(-1)],
    ["ArrowRight", () => step(1)],
    ["Enter", () => playFrom(view.chosen ?? view.from)],
    [
      " ",
      () => (audio.paused ? playFrom(audio.currentTime || (view.chosen ?? view.from)) : stop()),
    ],
    ["+", () => zoom(0.5)],
    ["=", () => zoom(0.5)],
    ["-", () => zoom(2)],
  ]);
  timeline.onkeydown = (event) => {
    if (!keys.has(event.key) || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    keys.get(event.key)();
  };
  timeline.onwheel = (event) => {
    if (!event.ctrlKey && !event.metaKey) return;
    event.preventDefault();
    zoom(Math.exp(event.deltaY / 200), fractionAcross(timeline, event.clientX));
  };
  $("#zoom-in").onclick = () => zoom(0.5);
  $("#zoom-out").onclick = () => zoom(2);
  $("#zoom-all").onclick = () => look(0, Infinity);
  $("#lead-in").onclick = playLeadIn;
  addEventListener("resize", drawTimeline);
  connectPointers();
  connectPlayer(drawPlayhead);
}
