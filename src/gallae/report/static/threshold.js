// The slider, its counts, and the two curves on which it moves a point.

const slider = byId("threshold-slider");
const picker = byId("threshold-class");

function drawCurve(id, curve, chance, point, across, up) {
  const hovertemplate = hover(across, up);
  const marker = { size: 12, color: colour("orange"), line: { color: "white", width: 2 } };
  const traces = [
    chance,
    line(curve.x, curve.y, "blue", { hovertemplate }),
    { x: [point[0]], y: [point[1]], mode: "markers", marker, hovertemplate, cliponaxis: false },
  ];
  return draw(id, traces, { xaxis: axis(across), yaxis: axis(up) });
}

function moveSlider() {
  const chart = data.thresholds[picker.value];
  const stop = slider.valueAsNumber;
  const [tp, fp, positives, negatives] = [chart.tp[stop], chart.fp[stop], chart.tp[0], chart.fp[0]];
  const [precision, recall] = [tp / (tp + fp), tp / positives];
  const shown = {
    tp: whole(tp),
    fn: whole(positives - tp),
    fp: whole(fp),
    tn: whole(negatives - fp),
    precision: percent(precision),
    recall: percent(recall),
  };
  for (const [name, text] of Object.entries(shown)) byId(`count-${name}`).textContent = text;
  const threshold = chart.stops[stop];
  const value = chart.own && stop === chart.start ? say("own", { threshold }) : threshold.toFixed(2);
  byId("threshold-value").textContent = value;
  slider.setAttribute("aria-valuetext", value);
  const share = positives / (positives + negatives);
  return Promise.all([
    drawCurve("roc", chart.roc, guide([0, 1], [0, 1]), [fp / negatives, recall], words.false_rate, words.recall),
    drawCurve("pr", chart.pr, guide([0, 1], [share, share]), [recall, precision], words.recall, words.precision),
  ]);
}

function pickClass() {
  const chart = data.thresholds[picker.value];
  slider.max = chart.stops.length - 1;
  slider.value = chart.start;
  byId("roc-area").textContent = say("auc", { value: chart.auc.toFixed(3) });
  byId("pr-area").textContent = say("ap", { value: chart.ap.toFixed(3) });
  return moveSlider();
}

if (slider) {
  data.thresholds.forEach((chart, place) => picker.add(new Option(names[chart.label], place)));
  picker.addEventListener("change", pickClass);
  slider.addEventListener("input", moveSlider);
  await pickClass();
}
