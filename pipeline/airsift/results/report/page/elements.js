// Builders of the page's elements. Users' text only ever enters the page as text nodes.

const ROWS_A_PAGE = 15;

const $ = (selector) => document.querySelector(selector);

function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

const div = (className, ...children) => element("div", { className }, ...children);

/** Users' text, which may run from right to left without reordering what is around it. */
const isolated = (text) => element("bdi", {}, text);

const swatch = (colour) =>
  element("span", { className: "swatch", style: `background: var(--${colour})` });

function drawing(tag, attributes, ...children) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.append(...children);
  return made;
}

/** A picture that stretches to its place. Boxes are in fractions of it, from the top left. */
function picture(className, description, boxes) {
  const outlines = new Map();
  for (const { colour, x, y = 0, width, height = 1 } of boxes) {
    const outline = `M${x} ${y}h${width}v${height}h${-width}z`;
    outlines.set(colour, (outlines.get(colour) ?? "") + outline);
  }
  const paths = [...outlines].map(([colour, d]) =>
    drawing("path", { d, fill: `var(--${colour})` }),
  );
  const frame = { class: className, viewBox: "0 0 1 1", preserveAspectRatio: "none" };
  return drawing("svg", { ...frame, role: "img", "aria-label": description }, ...paths);
}

/** The part of some spans that lies between two times. Those with no label are of a tag. */
function strip(description, spans, from, to) {
  const across = (time) => clamp((time - from) / (to - from), 0, 1);
  const boxes = spans
    .filter(({ start, end }) => end > from && start < to)
    .map(({ start, end, label = "tag" }) => ({
      colour: label,
      x: across(start),
      width: across(end) - across(start),
    }));
  return picture("strip", description, boxes);
}

/** Each label's start and size, as fractions of the whole. */
function stacked(seconds) {
  const whole = sum(seconds) || 1;
  return LABELS.map((colour, label) => ({
    colour,
    start: sum(seconds.slice(0, label)) / whole,
    size: seconds[label] / whole,
  })).filter(({ size }) => size);
}

/** Each tick is a fraction of the way across, and then its lines of text. */
function axis(ticks) {
  const tick = ([fraction, ...lines]) =>
    element("div", { style: `left: ${100 * fraction}%` }, lines.join("\n"));
  return div("axis", ...ticks.map(tick));
}

/** Gives a maker of table cells, shaded from the least of `shares` to the greatest. */
function heatCells(shares, colour) {
  const known = shares.filter(Number.isFinite);
  const least = known.reduce((a, b) => Math.min(a, b), 1);
  const most = known.reduce((a, b) => Math.max(a, b), 0);
  // Nearly equal shares get nearly equal shades.
  const range = Math.max(most - least, most / 4) || 1;
  const tint = ["silence", "missing"].includes(colour) ? "neutral" : colour;
  return (share, text) => {
    if (!Number.isFinite(share)) return element("td", {}, text);
    const heat = clamp((share - least) / range, 0, 1);
    return element(
      "td",
      { className: "shaded", style: `--tint: var(--${tint}); --heat: ${heat}` },
      text,
    );
  };
}

/** Headings that start with # are of columns of numbers. */
function fillTable(table, headings, rows, whenEmpty = "") {
  const names = headings.map((heading) => heading.replace("#", ""));
  const cell = (tag) => (content, column) => {
    const made = element(tag, { className: headings[column][0] === "#" ? "number" : "" }, content);
    made.dataset.heading = names[column];
    return made;
  };
  const head = element("thead", {}, element("tr", {}, ...names.map(cell("th"))));
  const body = element("tbody");
  for (const row of rows) body.append(element("tr", {}, ...row.map(cell("td"))));
  table.replaceChildren(...(rows.length ? [head, body] : [element("caption", {}, whenEmpty)]));
}

/** Fills `place` with a table of the first few items, and a button for more. */
function fillPaged(place, headings, items, rowOf, whenEmpty, most = ROWS_A_PAGE) {
  const table = element("table", { className: "list" });
  fillTable(table, headings, items.slice(0, most).map(rowOf), whenEmpty);
  place.replaceChildren(table);
  if (items.length <= most) return;
  const onclick = () => {
    fillPaged(place, headings, items, rowOf, whenEmpty, most * 3);
    place.querySelector(".more button")?.focus({ preventScroll: true });
  };
  const count = `${number(most)} of ${number(items.length)} are shown.`;
  place.append(div("more quiet", element("button", { onclick }, "Show more"), count));
}

/** Fills `place` with a button for each name, of which one is pressed, and presses `first`. */
function fillSwitch(place, names, first, show) {
  const press = (index) => {
    buttons.forEach((button, i) => (button.ariaPressed = i === index));
    show(index);
  };
  const buttons = names.map((name, i) => element("button", { onclick: () => press(i) }, name));
  place.replaceChildren(...buttons);
  place.hidden = names.length < 2;
  press(first);
}

/** Each option's value is a lane, or "all". */
function offerStations(select) {
  const stations = lanesByName.map((lane) => new Option(data.stations[lane].name, lane));
  select.append(new Option("All stations", "all"), ...stations);
  select.hidden = stations.length < 2;
}
