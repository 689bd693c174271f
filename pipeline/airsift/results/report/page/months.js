// Shares by station and month, as tables of figures.

const datedMonths = data.months.filter((row) => row.month);

/** Months as "2020-03", in pages of at most twelve: by calendar year if one page is too few. */
function monthPages() {
  const months = [...new Set(datedMonths.map((row) => row.month))].sort();
  if (months.length <= 12) return [{ name: "All", months }];
  const years = [...new Set(months.map((month) => month.slice(0, 4)))];
  return years.map((name) => ({
    name,
    months: MONTHS.map((_, i) => `${name}-${twoDigits(i + 1)}`),
  }));
}

/** A line for each station, and one for all. Each has a total for each month, then one of all. */
function monthLines(months) {
  const rows = datedMonths.filter((row) => months.includes(row.month));
  const line = (name, own) => ({
    name,
    totals: [...months.map((month) => own.filter((row) => row.month === month)), own].map(totalOf),
  });
  const lines = lanesByName
    .map((lane) => [data.stations[lane].name, rows.filter((row) => row.lane === lane)])
    .filter(([, own]) => own.length)
    .map(([name, own]) => line(name, own));
  return lines.length > 1 ? [...lines, line("All stations", rows)] : lines;
}

function monthTable({ name, months, lines }, measure, heatCell) {
  const monthName = (month) => `${MONTHS[month.slice(5) - 1].slice(0, 3)}\n${month.slice(0, 4)}`;
  const headings = [measure.name, ...months.map(monthName), name].map((text) =>
    element("th", {}, text),
  );
  const cell = (total) =>
    heatCell(measure.of(total), sum(total.seconds) ? percentage(measure.of(total)) : "");
  const row = (line) =>
    element("tr", {}, element("th", { scope: "row" }, line.name), ...line.totals.map(cell));
  const head = element("thead", {}, element("tr", {}, ...headings));
  const table = element(
    "table",
    { className: "heat" },
    head,
    element("tbody", {}, ...lines.map(row)),
  );
  return element("div", { className: "scroll", style: `--columns: ${months.length + 1}` }, table);
}

function drawMonths(pages, measures) {
  // One scale of shades for all years, so that they can be compared.
  const totals = pages.flatMap(({ lines }) => lines.flatMap((line) => line.totals));
  const shades = measures.map(({ of, colour }) => heatCells(totals.map(of), colour));
  const tables = (page) => measures.map((measure, i) => monthTable(page, measure, shades[i]));
  $("#months .years").replaceChildren(...pages.map((page) => div("year", ...tables(page))));
}

function showMonths() {
  $("#months").hidden = !datedMonths.length;
  if (!datedMonths.length) return;
  const pages = monthPages().map((page) => ({ ...page, lines: monthLines(page.months) }));
  const totals = datedMonths.map((row) => totalOf([row]));
  const main = [ANY_MUSIC, FOREGROUND, WOMEN].filter(({ of }) =>
    totals.map(of).some(Number.isFinite),
  );
  const others = [ANY_SPEECH, ...TAGS.map((tag, place) => tagMeasure(tagName(tag), place))];
  const choices = [main, ...others.map((measure) => [measure])];
  const select = $("#months select");
  select.append(new Option("Main figures"), ...others.map(({ name }) => new Option(name)));
  let shown = pages.length - 1;
  const showPage = (page) => {
    shown = page;
    const years = [...$("#months .years").children];
    years.forEach((year, i) => year.classList.toggle("print-only", i !== page));
  };
  select.onchange = () => {
    drawMonths(pages, choices[select.selectedIndex]);
    showPage(shown);
  };
  select.onchange();
  fillSwitch(
    $("#months .switch"),
    pages.map((page) => page.name),
    shown,
    showPage,
  );
  $("#months .note").textContent = sentences(
    "Figures are percent of the time recorded.",
    main.includes(WOMEN) && "Women’s share is percent of the talk.",
    "An empty cell has no recording, and a dash means that the figure is not known.",
  );
}
