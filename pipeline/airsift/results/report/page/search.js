// Finding recordings by words, dates and pasted paths, whatever their case and accents.

// Unicode gives these letters no accent to take off.
const PLAIN_LETTERS = { ß: "ss", æ: "ae", œ: "oe", ø: "o", ł: "l", đ: "d", ı: "i", ς: "σ" };
const WEEKDAYS = ["sunday", "monday", "tuesday", "wednesday", "thursday", "friday", "saturday"];

const plain = (text) =>
  text
    .normalize("NFKD")
    .toLowerCase()
    .replace(/\p{M}/gu, "")
    .replace(/[^\0-~]/g, (letter) => PLAIN_LETTERS[letter] ?? letter);

const MONTH = `(${MONTHS.map((name) => `${plain(name)}|${plain(name).slice(0, 3)}`).join("|")}|sept)`;
const DAY = String.raw`(\d\d?)(?:st|nd|rd|th)?`;
const TERM = new RegExp(String.raw`(?:${DAY}\.? ${MONTH}|${MONTH} ${DAY}),?(?= |$)|\S+`, "g");

const dayKey = (day, month) => `\n${Number(day)}\n${plain(month).slice(0, 3)}\n`;

function dateWords(entry) {
  if (!isDated(entry)) return [];
  const [year, month, day] = airTime(entry).split(/\D/).map(Number);
  const weekday = WEEKDAYS[new Date(year, month - 1, day).getDay()];
  return [airTime(entry), weekday, MONTHS[month - 1], dayKey(day, MONTHS[month - 1])];
}

/** All that an entry can be found by. It starts with the name, so that the root can go before. */
function searchText(entry) {
  const tags = (entry.tags ?? []).flatMap(([tag]) => [TAGS[tag], tagName(TAGS[tag])]);
  const marks = entry.inDoubt ? [IN_DOUBT] : [];
  const words = [
    entry.name,
    entry.station,
    entry.status,
    entry.error,
    ...marks,
    ...tags,
    ...dateWords(entry),
  ];
  return plain(words.join("\n"));
}

/** A query as it was typed, and as the path that it would be if it is a URL or from Windows. */
function readings(query) {
  const typed = query.trim().replace(/^["']|["']$/g, "");
  const escapes = typed.replace(/^file:\/\//, "").replace(/[+&]/g, encodeURIComponent);
  const decoded = new URLSearchParams(`path=${escapes}`).get("path");
  return [...new Set([typed, decoded, typed.replaceAll("\\", "/")].map(plain))];
}

function matcher(query) {
  // The root is in every path, so only a path is looked for in it.
  const root = query.includes("/") ? plain(data.root) : "";
  const terms = [...query.matchAll(TERM)].map(([word, day, month, monthFirst, daySecond]) =>
    day || daySecond ? [word, dayKey(day ?? daySecond, month ?? monthFirst)] : [word],
  );
  return (entry) => {
    const text = root + (entry.searchText ??= searchText(entry));
    if (terms.every((spellings) => spellings.some((word) => text.includes(word)))) return true;
    // The archive may be mounted or served somewhere else.
    return root !== "" && query.endsWith(`/${plain(entry.name)}`);
  };
}

function search(query) {
  const matchers = readings(query).map(matcher);
  return data.recordings.filter((entry) => matchers.some((matches) => matches(entry)));
}
