// The confusion matrix's cells, and the rows behind them.

const { cells } = data.confusion;
const cellAt = new Map(cells.map((cell) => [String(cell.at), cell]));
const LISTED_PAIRS = 12;

function cellTitle({ at: [row, column] }) {
  const label = (number) => element("b", "label", names[number]);
  if (data.several) return [label(row), ` · ${words[column]}`];
  return [`${words.true} `, label(row), ` → ${words.predicted} `, label(column)];
}

function openCell(cell) {
  const { count, rows } = cell;
  const extent = rows.length === count ? "rows" : rows.length ? "sample" : "no_room";
  const entries = rows.map(([position, chance, text]) =>
    element("li", "", element("bdi", "", text ?? ""), element("small", "", `${percent(chance)} · #${position}`)),
  );
  byId("cell").replaceChildren(
    element("h3", "", ...cellTitle(cell)),
    element("p", "note", say(extent, { count: whole(count), shown: rows.length })),
    element("ul", "", ...entries),
  );
  for (const button of document.querySelectorAll("[data-cell]")) {
    button.setAttribute("aria-pressed", button.dataset.cell === String(cell.at));
  }
}

function showCell(cell) {
  openCell(cell);
  byId("cell").scrollIntoView({ block: "nearest" });
}

function listPairs() {
  const { value } = byId("confusion-class");
  const pairs = cells.filter((cell) => !cell.right && (!value || cell.at.includes(Number(value))));
  const entries = pairs.slice(0, value ? Infinity : LISTED_PAIRS).map((cell) => {
    const [row, column] = cell.at.map((number) => element("bdi", "", names[number]));
    const pair = element("span", "", row, " → ", column);
    const button = element("button", "", pair, element("b", "", whole(cell.count)));
    button.dataset.cell = cell.at;
    return element("li", "", button);
  });
  const rest = pairs.length - entries.length;
  if (rest) entries.push(element("li", "note", say("more_pairs", { count: whole(rest) })));
  if (!pairs.length) entries.push(element("li", "note", words.no_pairs));
  byId("confusion-pairs").replaceChildren(...entries);
}

async function drawMap() {
  const named = names.length <= 30;
  const step = (byId("confusion-map").clientWidth - (named ? 160 : 40)) / names.length;
  const squares = (right) => {
    const own = cells.filter((cell) => cell.right === right);
    const size = (cell) => Math.sqrt(cell.count / own[0].count);
    return {
      x: own.map((cell) => cell.at[1]),
      y: own.map((cell) => cell.at[0]),
      text: own.map(({ at, count }) =>
        [
          `${words.true}: ${plain(names[at[0]])}`,
          `${words.predicted}: ${plain(names[at[1]])}`,
          say("rows", { count: whole(count) }),
        ].join("<br>"),
      ),
      hoverinfo: "text",
      mode: "markers",
      marker: {
        symbol: "square",
        color: colour(right ? "blue" : "orange"),
        line: { width: 0 },
        opacity: own.map((cell) => 0.35 + 0.65 * size(cell)),
        size: own.map((cell) =>
          right ? Math.max(0.9 * step, 3) : Math.max(0.9 * step * size(cell), 2 + 7 * size(cell)),
        ),
      },
    };
  };
  // Labels often share their start or their end, so a tick keeps both.
  const brief = (name) => (name.length > 18 ? `${name.slice(0, 9)}…${name.slice(-8)}` : name);
  const side = (title, range) =>
    axis(title, {
      range,
      fixedrange: false,
      showgrid: false,
      showline: true,
      mirror: true,
      linecolor: colour("line"),
      showticklabels: named,
      ...(named && { tickvals: [...names.keys()], ticktext: names.map(brief).map(plain) }),
    });
  const chart = await draw("confusion-map", [squares(true), squares(false)], {
    xaxis: side(words.predicted, [-1, names.length]),
    yaxis: side(words.true, [names.length, -1]),
    margin: { l: 32, r: 4, t: 4, b: 32 },
    dragmode: "zoom",
  });
  chart.on("plotly_click", ({ points: [{ x, y }] }) => showCell(cellAt.get(`${y},${x}`)));
}

byId("confusion").addEventListener("click", ({ target }) => {
  const cell = cellAt.get(target.closest("[data-cell]")?.dataset.cell);
  if (cell) showCell(cell);
});
if (byId("confusion-map")) {
  names.forEach((name, number) => byId("confusion-class").add(new Option(name, number)));
  byId("confusion-class").addEventListener("change", listPairs);
  listPairs();
  await drawMap();
}
openCell(cells.find((cell) => !cell.right) ?? cells[0]);
