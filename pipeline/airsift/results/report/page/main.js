showTotals();
showStations();
showSeries();
showWeek();
showDeadAir();
showFailures();
showRecordings();
