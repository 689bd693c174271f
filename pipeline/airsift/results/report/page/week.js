// A label's share by weekday and hour.

const DAYS = ["Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun"];
const HOURS = Array.from({ length: 24 }, (_, hour) => twoDigits(hour));

function drawWeek({ labels, colour }, station) {
  const found = Array.from({ length: 7 * 24 }, () => []);
  for (const [lane, day, hour, seconds] of data.week) {
    if (station === "all" || lane === Number(station)) found[24 * day + hour].push(seconds);
  }
  const seconds = found.map(added);
  const shares = seconds.map((hour) => shareOf(hour, labels));
  const digits = shares.some((share) => share >= 0.1) ? 0 : 1;
  const heatCell = heatCells(shares, colour);
  const cells = shares.map((share) =>
    heatCell(share, share >= 0 ? (100 * share).toFixed(digits) : ""),
  );
  const row = (heading, own) => element("tr", {}, element("th", {}, heading), ...own);
  $("#week table").replaceChildren(
    row(
      "",
      HOURS.map((hour) => element("th", {}, hour)),
    ),
    ...DAYS.map((name, day) => row(name, cells.slice(24 * day, 24 * (day + 1)))),
  );
  explain($("#week table"), cellsOf(cells, 24), (place) => [
    [`${DAYS[Math.floor(place / 24)]} ${HOURS[place % 24]}:00`],
    ...breakdown(seconds[place]),
  ]);
}

function showWeek() {
  $("#week").hidden = !data.week.length;
  const present = stacked(grandTotal.seconds).map(({ colour }) =>
    labelMeasure(capital(colour), [colour]),
  );
  const measures = [ANY_MUSIC, ANY_SPEECH, ...present];
  offerStations($("#week-station"));
  $("#week-measure").append(...measures.map(({ name }) => new Option(name)));
  $("#week").onchange = () =>
    drawWeek(measures[$("#week-measure").selectedIndex], $("#week-station").value);
  $("#week").onchange();
}
