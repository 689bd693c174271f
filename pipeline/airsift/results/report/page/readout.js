// The figures behind a chart, for a mouse, a finger or the keyboard.

const tip = $("#tip");
const hideTip = () => (tip.hidden = true);

/** The first of `lines` is the heading, and each of the others a list of things to show. */
function showTip([heading, ...lines], left, top) {
  tip.replaceChildren(element("b", {}, ...heading), ...lines.map((line) => div("", ...line)));
  tip.hidden = false;
  const room = document.documentElement;
  const isTooLow = top + tip.offsetHeight + 20 > room.clientHeight;
  tip.style.left = `${scrollX + clamp(left + 12, 4, room.clientWidth - tip.offsetWidth - 4)}px`;
  tip.style.top = `${scrollY + (isTooLow ? top - tip.offsetHeight - 24 : top + 14)}px`;
}

function fractionAcross(target, clientX) {
  const { left, width } = target.getBoundingClientRect();
  return clamp((clientX - left) / width, 0, 0.999999);
}

/** The places of a chart that has `count` columns of equal width. */
function columnsOf(chart, count) {
  return {
    count,
    under: (event) => Math.floor(count * fractionAcross(chart, event.clientX)),
    anchor: (place) => {
      const { left, width, bottom } = chart.getBoundingClientRect();
      return [left + (width * (place + 0.5)) / count, bottom - 10];
    },
  };
}

/** The places of a table's cells. */
function cellsOf(cells, perRow) {
  return {
    count: cells.length,
    perRow,
    under: (event) => cells.indexOf(event.target),
    anchor: (place) => {
      const { left, bottom } = cells[place].getBoundingClientRect();
      return [left, bottom - 10];
    },
  };
}

/** Shows `linesAt(place)` for the place that is pointed at, tapped, or reached by the arrows. */
function explain(chart, { count, perRow, under, anchor }, linesAt) {
  let place = 0;
  const steps = { ArrowLeft: -1, ArrowRight: 1, Home: -count, End: count };
  if (perRow) Object.assign(steps, { ArrowUp: -perRow, ArrowDown: perRow });
  const showPlace = () => showTip(linesAt(place), ...anchor(place));
  chart.tabIndex = 0;
  chart.onpointerdown = chart.onpointermove = (event) => {
    if (under(event) < 0) return;
    place = under(event);
    showTip(linesAt(place), event.clientX, event.clientY);
  };
  // A finger leaves as soon as it lifts, so what it tapped stays until the next touch.
  chart.onpointerleave = (event) => event.pointerType === "touch" || hideTip();
  chart.onpointercancel = hideTip;
  chart.onkeyup = (event) => event.key === "Tab" && showPlace();
  chart.onkeydown = (event) => {
    if (!(event.key in steps) || event.altKey || event.metaKey) return;
    event.preventDefault();
    place = clamp(place + steps[event.key], 0, count - 1);
    showPlace();
  };
}

function breakdown(seconds) {
  if (!seconds || !sum(seconds)) return [["Nothing recorded"]];
  return stacked(seconds).map(({ colour, size }) => [
    swatch(colour),
    `${capital(colour)} ${percent(size)} (${amount(secondsOf(seconds, [colour]))})`,
  ]);
}

function connectTip() {
  addEventListener("pointerdown", hideTip, { capture: true });
  addEventListener("keydown", (event) => ["Escape", "Tab"].includes(event.key) && hideTip());
  addEventListener("resize", hideTip);
}
