// What the report covers, and its totals: in all, by station and by tag.

function describeScope() {
  const { stations, paths, since, until, archive } = data.scope;
  const quoted = (names) => either(names.map((name) => `“${name}”`));
  const conditions = [
    stations.length && `of station ${quoted(stations)}`,
    paths.length && `with a path that ends in ${quoted(paths)}`,
    since && `that start at or after ${since}`,
    until && `${since ? "and" : "that start"} before ${until}`,
  ];
  if (!conditions.some(Boolean)) return "";
  const part = `${number(countOf("recordings"))} of the archive’s ${counted(archive.recordings, "recording")}`;
  return `This report covers ${part}: those ${sentences(...conditions)}.`;
}

function showHeader() {
  document.title = $("#title").textContent = data.title;
  const { first, last } = data.scope;
  $("#subtitle").textContent = first
    ? `${first === last ? first : `${first} to ${last}`} · times in ${data.zone}`
    : "No air times are known. A path pattern or a manifest adds charts over time.";
  $("#scope").textContent = describeScope();
  if (!countOf("inDoubt")) return;
  const link = element("button", { className: "link", onclick: () => find(IN_DOUBT) }, "List them");
  $("#doubt").append(
    `The later air times of ${counted(countOf("inDoubt"), "recording")} are in doubt, because the ` +
      "broadcast clock jumps. Audio after a jump may be counted in the wrong hour or day. ",
    link,
  );
}

function showTotals() {
  const [failed, partial] = [countOf("failed"), countOf("partial")];
  const known = [ANY_MUSIC, FOREGROUND, ANY_SPEECH, WOMEN].filter(({ of }) => of(grandTotal) >= 0);
  const tiles = [
    [amount(sum(grandTotal.seconds)), `in ${counted(countOf("recordings") - failed, "recording")}`],
    ...known.map(({ name, of }) => [percent(of(grandTotal)), name.toLowerCase()]),
    [number(failed), `failed, and ${number(partial)} partial`],
  ];
  const tile = ([figure, caption]) => div("", element("b", {}, figure), caption);
  $("#totals").append(...tiles.map(tile));
  for (const legend of document.querySelectorAll(".legend")) {
    const key = ({ colour }) => div("", swatch(colour), capital(colour));
    legend.append(...stacked(grandTotal.seconds).map(key));
  }
  $("#voices").hidden = !voiceSeconds(grandTotal);
}

/** Why a figure is left out, where the model that labelled the audio does not give it. */
function describeUnknown() {
  const talk = secondsOf(grandTotal.seconds, TALK);
  const voiced = voiceSeconds(grandTotal) / talk;
  return sentences(
    data.months.some(lacksLevels) &&
      "Foreground music is not given where the model did not measure the level of music under talk.",
    voiced === 0 && "Women’s share of talk is not given, as the model did not tell voices apart.",
    voiced > 0 &&
      voiced < 0.99 &&
      `Women’s share is of the ${percent(voiced)} of the talk in which voices were told apart.`,
  );
}

function showStations() {
  const measures = [ANY_MUSIC, FOREGROUND, ANY_SPEECH, WOMEN, SILENCE].filter(({ of }) =>
    stationTotals.map(of).some(Number.isFinite),
  );
  const row = (lane) => {
    const [{ name, recordings }, total] = [data.stations[lane], stationTotals[lane]];
    const boxes = stacked(total.seconds).map(({ colour, start, size }) => ({
      colour,
      x: start,
      width: size,
    }));
    const bar = picture("strip", `Labels of ${name}`, boxes);
    explain(bar, columnsOf(bar, 1), () => [[name], ...breakdown(total.seconds)]);
    const shares = measures.map(({ of }) => percent(of(total)));
    return [name, bar, ...shares, amount(sum(total.seconds)), number(recordings)];
  };
  const headings = [
    "Station",
    "Labels",
    ...measures.map(({ name }) => `#${name}`),
    "#Audio",
    "#Files",
  ];
  fillTable($("#stations table"), headings, lanesByName.map(row), "There are no recordings yet.");
  $("#unknown").textContent = describeUnknown();
}

function drawTags() {
  const total = stationTotals[$("#tags select").value] ?? grandTotal;
  const row = (tag, place) => {
    const share = tagMeasure(tag, place).of(total);
    const bar = strip(`Share of ${tagName(tag)}`, [{ start: 0, end: share }], 0, 1);
    return [tagName(tag), bar, percent(share), amount(total.tags[place])];
  };
  const rows = total.tagged ? TAGS.map(row) : [];
  const headings = ["Tag", "", "#Share of air time", "#Time"];
  fillTable(
    $("#tags table"),
    headings,
    rows,
    "This station’s recordings were labelled without tags.",
  );
  $("#tags .note").textContent = sentences(
    "Tags may overlap one another and any label, so their shares do not add up to 100 %.",
    total.tagged > 0 &&
      total.tagged < 0.999 * sum(total.seconds) &&
      `Shares are of ${amount(total.tagged)}, leaving out months that were labelled without tags.`,
    data.tags.count > TAGS.length &&
      `This page shows ${TAGS.length} of the ${number(data.tags.count)} tags, leaving out the rarest.`,
  );
}

function showTags() {
  $("#tags").hidden = !TAGS.length;
  offerStations($("#tags select"));
  $("#tags select").onchange = drawTags;
  drawTags();
}
