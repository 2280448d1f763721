// The charts that have no controls.

function drawCalibration({ confidence, accuracy, rows }) {
  const most = Math.max(...rows);
  const bins = {
    x: confidence,
    y: accuracy,
    text: rows.map((count) => say("rows", { count: whole(count) })),
    mode: "markers",
    cliponaxis: false,
    marker: { color: colour("blue"), opacity: 0.85, size: rows.map((count) => 6 + 18 * Math.sqrt(count / most)) },
    hovertemplate: hover(words.confidence, words.accuracy, "<br>%{text}"),
  };
  return draw("calibration", [guide([0, 1], [0, 1]), bins], {
    xaxis: axis(words.confidence),
    yaxis: axis(words.accuracy, { range: [-0.02, 1.05] }),
  });
}

function drawCoverage({ coverage, accuracy, threshold }) {
  const low = Math.min(...accuracy, 0.95);
  const margin = (1 - low) / 20;
  const curve = line(coverage, accuracy, "blue", {
    mode: coverage.length > 1 ? "lines" : "markers",
    text: threshold.map(percent),
    hovertemplate: hover(words.coverage, words.accuracy, `<br>${words.confidence} ≥ %{text}`),
  });
  return draw("coverage", [curve], {
    xaxis: axis(words.coverage),
    yaxis: axis(words.accuracy, { range: [low - margin, 1 + margin], tickformat: ".1~%" }),
  });
}

function drawFit(fit) {
  // The values grow by factors, so they are spaced evenly and named at their ticks.
  const places = [...fit.values.keys()];
  const ticktext = fit.values.map((value) => plain(String(value)));
  const curve = (name, shade) =>
    line(places, fit[name], shade, {
      name: words[name],
      mode: "lines+markers",
      hovertemplate: `${words[name]} %{y:.1%}<extra></extra>`,
    });
  const x = fit.values.indexOf(fit.chosen);
  const inUse = { type: "line", x0: x, x1: x, yref: "paper", y0: 0, y1: 1, line: guide().line };
  return draw("fit-curve", [curve("training", "orange"), curve("validation", "blue")], {
    xaxis: axis(plain(fit.parameter), { tickvals: places, ticktext, range: [-0.3, places.length - 0.7] }),
    yaxis: axis(words.score, { range: undefined, tickformat: ".1~%" }),
    shapes: x < 0 ? [] : [inUse],
    annotations: x < 0 ? [] : [{ x, yref: "paper", y: 0, xanchor: "left", text: words.chosen, showarrow: false }],
    showlegend: true,
    legend: { orientation: "h", x: 0, y: 1, yanchor: "bottom" },
  });
}

await drawCalibration(data.calibration);
await drawCoverage(data.coverage);
if (data.fit) await drawFit(data.fit);
document.body.classList.add("drawn");
