// The data, and small builders. Users' text only ever enters the page as text nodes.
"use strict";

const $ = (selector) => document.querySelector(selector);
const data = JSON.parse($("#data").textContent);
const LABELS = Object.keys(data.colours);
const COLOURS = Object.values(data.colours);
const MEASURES = {
  "Any music": ["music", "both"],
  "Any speech": ["speech", "both"],
  ...Object.fromEntries(LABELS.map((label) => [capital(label), [label]])),
};

function capital(text) {
  return text[0].toUpperCase() + text.slice(1);
}

const sum = (numbers) => numbers.reduce((a, b) => a + b, 0);
const added = (lists) => LABELS.map((_, label) => sum(lists.map((seconds) => seconds[label])));
const share = (seconds, measure) =>
  sum(MEASURES[measure].map((label) => seconds[LABELS.indexOf(label)])) / sum(seconds);
const number = (value, digits = 0) => value.toLocaleString("en", { maximumFractionDigits: digits });
const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;
const percent = (part) => (Number.isNaN(part) ? "–" : `${(100 * part).toFixed(1)} %`);
const twoDigits = (value) => String(Math.floor(value)).padStart(2, "0");
const shortName = (recording) => recording.slice(data.root.length);

function amount(seconds) {
  if (seconds < 120) return `${number(seconds, 1)} s`;
  if (seconds < 3600) return `${number(seconds / 60, 1)} min`;
  return `${number(seconds / 3600, seconds < 360000 ? 1 : 0)} h`;
}

function clock(seconds) {
  const hours = seconds >= 3600 ? `${Math.floor(seconds / 3600)}:` : "";
  return `${hours}${twoDigits((seconds / 60) % 60)}:${twoDigits(seconds % 60)}`;
}

// Swedish writes dates as 2020-03-14 15:00:00.
const LOCAL_TIME = new Intl.DateTimeFormat("sv", {
  timeZone: data.zone,
  dateStyle: "short",
  timeStyle: "medium",
});
const localTime = (epochMs) => (epochMs === null ? "–" : LOCAL_TIME.format(epochMs));

function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

function drawing(tag, attributes, ...children) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.append(...children);
  return made;
}

const box = (x, y, width, height) => `M${x} ${y}h${width}v${height}h${-width}z`;

/** A picture that stretches to its place, from one outline for each label. */
function picture(className, width, outlines, description) {
  const frame = { class: className, viewBox: `0 0 ${width} 1`, preserveAspectRatio: "none" };
  const paths = outlines.map((d, label) => drawing("path", { d, fill: COLOURS[label] }));
  return drawing("svg", { ...frame, role: "img", "aria-label": description }, ...paths);
}

function swatch(label) {
  return element("span", { className: "swatch", style: `background: ${COLOURS[label]}` });
}

/** Headings that start with # are of columns of numbers. */
function fillTable(table, headings, rows, whenEmpty = "") {
  const cell = (tag) => (content, column) =>
    element(tag, { className: headings[column][0] === "#" ? "number" : "" }, content);
  const head = element("tr", {}, ...headings.map((name) => name.replace("#", "")).map(cell("th")));
  const body = rows.map((row) => element("tr", {}, ...row.map(cell("td"))));
  const empty = element("tr", {}, element("td", { className: "quiet" }, whenEmpty));
  table.replaceChildren(...(rows.length ? [head, ...body] : [empty]));
}

/** `lines(fraction)` says what lies under the pointer, that far across `target`. */
function explain(target, lines) {
  const tip = $("#tip");
  target.addEventListener("pointerleave", () => (tip.hidden = true));
  target.addEventListener("pointermove", (event) => {
    const [heading, ...rest] = lines(fractionAcross(target, event));
    tip.replaceChildren(element("b", {}, heading), ...rest.map((line) => element("div", {}, ...line)));
    tip.hidden = false;
    tip.style.left = `${Math.min(event.clientX + 14, innerWidth - tip.offsetWidth - 20)}px`;
    tip.style.top = `${Math.min(event.clientY + 14, innerHeight - tip.offsetHeight - 6)}px`;
  });
}

function fractionAcross(target, event) {
  const { left, width } = target.getBoundingClientRect();
  return Math.min(Math.max((event.clientX - left) / width, 0), 0.999999);
}

function breakdown(seconds) {
  if (!seconds || !sum(seconds)) return [["Nothing recorded"]];
  const line = (part, label) => [
    swatch(label),
    `${capital(LABELS[label])} ${percent(part / sum(seconds))} (${amount(part)})`,
  ];
  return seconds.map(line).filter((_, label) => seconds[label] > 0);
}
