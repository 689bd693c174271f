showHeader();
showTotals();
showStations();
showMonths();
showSeries();
showWeek();
showTags();
showDeadAir();
showFailures();
showRecordings();
connectTip();
if (timelines.size) {
  connectTimeline();
  connectAddress();
}
