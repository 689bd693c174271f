// Each station's labels over time, as stacked bars.

const MOST_SPACED_BARS = 130;
const TICK_STEPS = {
  month: [1, 2, 3, 6, 12, 24, 60, 120, 300],
  day: [1, 2, 7, 14, 28, 91, 182, 364],
  hour: [1, 2, 3, 6, 12, 24, 48, 168, 336],
};

function drawLane(name, periods, secondsAt) {
  const count = periods.length;
  const width = (count > MOST_SPACED_BARS ? 1 : 0.92) / count;
  const bars = secondsAt.flatMap((seconds, place) =>
    stacked(seconds).map(({ colour, start, size }) => ({
      colour,
      x: place / count,
      y: 1 - start - size,
      width,
      height: size,
    })),
  );
  const half = { colour: "half", x: 0, y: 0.495, width: 1, height: 0.01 };
  const chart = picture("", `Shares of ${name} over time. Arrow keys read them.`, [...bars, half]);
  explain(chart, columnsOf(chart, count), (place) => [
    [isolated(name), `, ${periods[place]}`],
    ...breakdown(secondsAt[place]),
  ]);
  return chart;
}

function drawSeries(grain) {
  const { periods, bars } = data.series[grain];
  const byLane = data.stations.map(() => []);
  for (const [lane, place, seconds] of bars) byLane[lane][place] = seconds;
  const lanes = lanesByName
    .filter((lane) => byLane[lane].length)
    .map((lane) => [data.stations[lane].name, byLane[lane]])
    .flatMap(([name, secondsAt]) => [div("", name), drawLane(name, periods, secondsAt)]);
  const step = TICK_STEPS[grain].find((size) => periods.length / size <= 8);
  const ticks = periods
    .map((name, place) => [place / periods.length, name])
    .filter(([fraction], place) => place % step === 0 && fraction <= 0.86);
  $("#series .lanes").replaceChildren(...lanes, div(""), axis(ticks));
}

function showSeries() {
  const grains = Object.keys(data.series);
  $("#series").hidden = !grains.length;
  if (!grains.length) return;
  const finest = grains.findLastIndex(
    (grain) => data.series[grain].periods.length <= MOST_SPACED_BARS,
  );
  const names = grains.map((grain) => `By ${grain}`);
  fillSwitch($("#series .switch"), names, Math.max(finest, 0), (i) => drawSeries(grains[i]));
  const undated = countOf("undated");
  $("#series .note").textContent = sentences(
    "Each bar is all the time recorded in its period, and the thin line marks half.",
    undated && `Left out for lack of an air time: ${counted(undated, "recording")}.`,
    data.sameStart &&
      `${counted(data.sameStart, "different recording")} claim the same start as another of ` +
        "their station, and each is counted.",
  );
}
