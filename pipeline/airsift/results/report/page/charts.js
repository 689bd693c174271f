// The summaries: totals, stations, shares over time, the week, failures.

const allSeconds = added(data.stations.map((station) => station.seconds));
const countOf = (field) => sum(data.stations.map((station) => station[field]));
const lanesByName = [...data.stations.keys()].sort((a, b) =>
  data.stations[a].name.localeCompare(data.stations[b].name, "en", { numeric: true }),
);

function showTotals() {
  document.title = $("#title").textContent = data.title;
  const { first, last } = data.span;
  $("#subtitle").textContent = first
    ? `${first === last ? first : `${first} to ${last}`} · times in ${data.zone}`
    : "No air times are known. A path pattern or a manifest adds charts over time.";
  const tiles = [
    [amount(sum(allSeconds)), `in ${counted(countOf("recordings") - countOf("failed"), "recording")}`],
    [percent(share(allSeconds, "Any music")), "any music"],
    [percent(share(allSeconds, "Any speech")), "any speech"],
    [amount(allSeconds[LABELS.indexOf("silence")]), "silence"],
    [number(countOf("failed")), `failed, and ${number(countOf("partial"))} partial`],
  ];
  const tile = ([figure, caption]) => element("div", {}, element("b", {}, figure), caption);
  $("#totals").append(...tiles.map(tile));
  for (const legend of document.querySelectorAll(".legend")) {
    const keys = LABELS.map((name, label) => element("span", {}, swatch(label), capital(name)));
    legend.append(...keys.filter((_, label) => allSeconds[label] > 0));
  }
}

/** Each label's start and size, as fractions of the whole. */
function stacked(seconds) {
  const whole = sum(seconds) || 1;
  return seconds.map((part, label) => [sum(seconds.slice(0, label)) / whole, part / whole]);
}

function showStations() {
  const measures = ["Any music", "Any speech", "Silence"];
  const row = ({ name, seconds, recordings }) => {
    const outlines = stacked(seconds).map(([start, size]) => box(start, 0, size, 1));
    const bar = picture("stack", 1, outlines, `Labels of ${name}`);
    explain(bar, () => [name, ...breakdown(seconds)]);
    const shares = measures.map((measure) => percent(share(seconds, measure)));
    return [name, bar, ...shares, amount(sum(seconds)), number(recordings)];
  };
  const headings = ["Station", "Labels", ...measures.map((name) => `#${name}`), "#Audio", "#Files"];
  const rows = lanesByName.map((lane) => row(data.stations[lane]));
  fillTable($("#stations table"), headings, rows, "There are no recordings yet.");
}

function drawLane(name, periods, secondsAt) {
  const outlines = LABELS.map(() => "");
  const width = periods.length > 130 ? 1 : 0.92;
  secondsAt.forEach((seconds, place) =>
    stacked(seconds).forEach(([start, size], label) => {
      outlines[label] += box(place, 1 - start - size, width, size);
    }),
  );
  const chart = picture("", periods.length, outlines, `Shares of ${name} over time`);
  chart.append(drawing("path", { d: box(0, 0.495, periods.length, 0.01), fill: "#fff9" }));
  explain(chart, (fraction) => {
    const place = Math.floor(fraction * periods.length);
    return [`${name}, ${periods[place]}`, ...breakdown(secondsAt[place])];
  });
  return chart;
}

function drawSeries(grain) {
  const { periods, bars } = data.series[grain];
  const byLane = data.stations.map(() => []);
  for (const [lane, place, seconds] of bars) byLane[lane][place] = seconds;
  const lanes = lanesByName.filter((lane) => byLane[lane].length).flatMap((lane) => {
    const { name } = data.stations[lane];
    return [element("div", {}, name), drawLane(name, periods, byLane[lane])];
  });
  const steps = grain === "day" ? [1, 2, 7, 14, 28, 91, 182, 364] : [1, 2, 3, 6, 12, 24, 48, 168, 336];
  const step = steps.find((size) => periods.length / size <= 8);
  const ticks = periods.flatMap((name, place) => {
    const left = (100 * place) / periods.length;
    return place % step || left > 90 ? [] : [element("span", { style: `left: ${left}%` }, name)];
  });
  const axis = element("div", { className: "axis" }, ...ticks);
  $("#series .lanes").replaceChildren(...lanes, element("div"), axis);
  for (const button of $("#series .switch").children) button.ariaPressed = button.value === grain;
}

function showSeries() {
  const grains = Object.keys(data.series);
  $("#series").hidden = !grains.length;
  if (!grains.length) return;
  const button = (value) => element("button", { value, onclick: () => drawSeries(value) }, `By ${value}`);
  $("#series .switch").append(...grains.map(button));
  drawSeries(grains.findLast((grain) => data.series[grain].periods.length <= 130) ?? grains[0]);
  const undated = countOf("undated");
  $("#series .note").textContent =
    "Each bar is all the time recorded in its period, and the thin line marks half. " +
    (undated ? `Left out for lack of an air time: ${counted(undated, "recording")}. ` : "") +
    (data.sameStart
      ? `${counted(data.sameStart, "different recording")} claim the same start as another of their station, and each is counted.`
      : "");
}

function drawWeek() {
  const [lane, measure] = [$("#week-station").value, $("#week-measure").value];
  const days = ["Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun"];
  const hours = [...Array(24).keys()];
  const found = days.map(() => hours.map(() => []));
  for (const [from, day, hour, seconds] of data.week) {
    if (lane === "all" || from === Number(lane)) found[day][hour].push(seconds);
  }
  const seconds = found.map((day) => day.map(added));
  const shares = seconds.flat().map((hour) => share(hour, measure)).filter(Number.isFinite);
  const [least, most] = [Math.min(...shares), Math.max(...shares)];
  const label = MEASURES[measure][0];
  const colour = label === "silence" ? "#8792a2" : data.colours[label];
  const cell = (day, hour) => {
    const part = share(seconds[day][hour], measure);
    const text = Number.isNaN(part) ? "" : (100 * part).toFixed(most < 0.1 ? 1 : 0);
    const strength = most ? 8 + (92 * (part - least)) / Math.max(most - least, most / 4) : 0;
    const made = element("td", {}, text);
    if (text) made.style.background = `color-mix(in srgb, ${colour} ${strength}%, #f5f6f8)`;
    if (strength > 70 && ["speech", "missing"].includes(label)) made.style.color = "white";
    explain(made, () => [`${days[day]} ${twoDigits(hour)}:00`, ...breakdown(seconds[day][hour])]);
    return made;
  };
  const row = (heading, cells) => element("tr", {}, element("th", {}, heading), ...cells);
  $("#week table").replaceChildren(
    row("", hours.map((hour) => element("th", {}, twoDigits(hour)))),
    ...days.map((name, day) => row(name, hours.map((hour) => cell(day, hour)))),
  );
}

function showWeek() {
  $("#week").hidden = !data.week.length;
  const stations = lanesByName.map((lane) => new Option(data.stations[lane].name, lane));
  $("#week-station").append(new Option("All stations", "all"), ...stations);
  const present = Object.keys(MEASURES).filter((measure, i) => i < 2 || share(allSeconds, measure));
  $("#week-measure").append(...present.map((measure) => new Option(measure)));
  $("#week").onchange = drawWeek;
  drawWeek();
}

function showFailures() {
  const rows = data.failures.map(({ status, cause, count, examples }) => {
    const names = examples.map((name) => element("div", { className: "quiet" }, shortName(name)));
    if (count > names.length) names.push(`and ${number(count - names.length)} more`);
    return [element("details", {}, element("summary", {}, cause), ...names), status, number(count)];
  });
  const rest = countOf("failed") + countOf("partial") - sum(data.failures.map((row) => row.count));
  if (rest) rows.push(["Other causes", "", number(rest)]);
  fillTable($("#failures table"), ["Cause", "Status", "#Recordings"], rows, "Every recording was read whole.");
}
