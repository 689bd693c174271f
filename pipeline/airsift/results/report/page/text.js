// Numbers, times and names, as the page words them.

const IN_DOUBT = "later air times in doubt";
const SHIPPED_TAGS = [...VOICES, "laughter", "applause", "singing"];
const MONTHS = Array.from({ length: 12 }, (_, month) =>
  new Date(2000, month, 15).toLocaleString("en", { month: "long" }),
);

const capital = (text) => text[0].toUpperCase() + text.slice(1);
const number = (value, digits = 0) => value.toLocaleString("en", { maximumFractionDigits: digits });
const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;
const twoDigits = (value) => String(Math.floor(value)).padStart(2, "0");
const either = (names) => new Intl.ListFormat("en-GB", { type: "disjunction" }).format(names);
const sentences = (...parts) => parts.filter(Boolean).join(" ");
const tagName = (tag) => (SHIPPED_TAGS.includes(tag) ? capital(tag.replace("_", " ")) : tag);

function percentage(share) {
  if (Number.isNaN(share)) return "–";
  return share > 0 && share < NEGLIGIBLE ? "<0.1" : (100 * share).toFixed(1);
}

const percent = (share) => (Number.isNaN(share) ? "–" : `${percentage(share)} %`);

function amount(seconds) {
  if (seconds < 120) return `${number(seconds, 1)} s`;
  if (seconds < 3600) return `${number(seconds / 60, 1)} min`;
  return `${number(seconds / 3600, seconds < 360000 ? 1 : 0)} h`;
}

/** A place in a recording, or an exact length. */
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
const isDated = ({ aired }) => Number.isFinite(aired);

/** When something aired, or the moment that many seconds into it. */
const airTime = (item, seconds = 0) =>
  isDated(item) ? LOCAL_TIME.format(item.aired + 1000 * seconds) : "–";
const timeOfDay = (item, seconds) => airTime(item, seconds).slice(-8);
