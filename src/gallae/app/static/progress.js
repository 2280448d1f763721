// How good the model is, in plain words and on a learning curve.

/** @import { Child } from "./parts.js" */
/** @import { ModelView, ProjectState, RowView } from "./responses.js" */
import { link } from "./address.js";
import { change, classOf, state } from "./api.js";
import { element, Message, percent, whole } from "./parts.js";
import { takesSeveral, themeChips } from "./themes.js";
import { svg, textButton } from "./widgets.js";

const [WIDTH, HEIGHT, LEFT, RIGHT, TOP, BOTTOM] = [280, 130, 36, 10, 8, 20];

/** @param {[number, number][]} points pairs of a number of labels and the accuracy that they gave */
export function learningCurve(points) {
  const [labels, accuracy] = points[points.length - 1];
  const floor = Math.min(0.5, Math.floor(4 * Math.min(...points.map((point) => point[1]))) / 4);
  const x = (/** @type {number} */ count) => LEFT + ((WIDTH - LEFT - RIGHT) * count) / labels;
  const y = (/** @type {number} */ share) =>
    TOP + ((HEIGHT - TOP - BOTTOM) * (1 - share)) / (1 - floor);
  const path = points.map(([count, share]) => `${x(count)},${y(share)}`).join(" ");
  return svg(
    "svg",
    {
      class: "curve",
      viewBox: `0 0 ${WIDTH} ${HEIGHT}`,
      role: "img",
      "aria-label": Message("How often it was right, as labels were added"),
    },
    [0, 0.25, 0.5, 0.75, 1]
      .filter((share) => share >= floor)
      .flatMap((share) => [
        svg("line", { x1: LEFT, x2: WIDTH - RIGHT, y1: y(share), y2: y(share) }),
        svg("text", { x: LEFT - 6, y: y(share) + 3.5, "text-anchor": "end" }, percent(share, 0)),
      ]),
    svg("polygon", { points: `${x(points[0][0])},${y(floor)} ${path} ${x(labels)},${y(floor)}` }),
    svg("polyline", { points: path }),
    svg("circle", { cx: x(labels), cy: y(accuracy), r: 4 }),
    svg("text", { x: LEFT, y: HEIGHT - 4 }, "0"),
    svg(
      "text",
      { x: WIDTH - RIGHT, y: HEIGHT - 4, "text-anchor": "end" },
      Message("{count:,} {count:label|labels}", { count: labels }),
    ),
  );
}

/**
 * The estimate for the rows that have no label, or why there is none and how to get one.
 * @param {ModelView} model @param {boolean} sampling whether random rows are being dealt already
 */
export function headline({ estimate, withheld, rows_wanted }, sampling = false) {
  const offer =
    !sampling &&
    state().labelled < state().rows &&
    link("label", "link", Message("Label rows drawn at random"), { deal: "sample" });
  if (!estimate)
    return [element("p", { id: "withheld", class: "advice" }, withheld), rows_wanted > 0 && offer];
  const range = { low: percent(estimate.low, 0), high: percent(estimate.high, 0) };
  return [
    element("strong", { id: "accuracy", class: "figure" }, percent(estimate.accuracy, 0)),
    element(
      "p",
      "note",
      state().labelled < state().rows
        ? Message(
            "How often it is right on the rows that have no label. Probably between {low} and {high}.",
            range,
          )
        : Message(
            "How often it is right on rows that it hasn't seen. Probably between {low} and {high}.",
            range,
          ),
    ),
    element("p", "note", estimate.source),
    estimate.high - estimate.low > 0.2 && offer,
  ];
}

/** When to stop labelling and, once it is time, the way to the rows that are left. @param {ModelView} model */
const adviceLine = ({ advice, enough }) =>
  element(
    "p",
    "advice",
    advice,
    " ",
    enough &&
      state().labelled < state().rows &&
      link("rows", "link", Message("Rows to review"), { show: "review" }),
  );

/** What the learning is doing, with the one thing that can be done about it. */
export function learningNote() {
  const { learning, model } = state();
  /** @param {string} text @param {Child} [action] */
  const say = (text, action) => element("p", "note learning", element("span", "", text), action);
  /** @param {string} text @param {object} body */
  const settings = (text, body) => textButton(text, () => change("settings", body));
  if (learning.problem) return element("p", "caution note", learning.problem);
  if (learning.paused)
    return say(Message("Learning is paused."), settings(Message("Resume"), { paused: false }));
  if (model?.pinned)
    return say(
      Message("You are using an earlier model."),
      settings(Message("Use the latest"), { pinned: null }),
    );
  if (learning.busy) return say(Message("Learning…"), settings(Message("Pause"), { paused: true }));
  if (model?.labels === 0) return say(Message("Learnt without any label of yours."));
  return (
    model && say(Message("Learnt from {count:,} {count:label|labels}.", { count: model.labels }))
  );
}

/** Says that the results come from a model that the user went back to, if they do. */
export function pinnedNote() {
  const { model } = state();
  return (
    model?.pinned &&
    element(
      "p",
      { id: "pinned", class: "caution" },
      Message(
        "The sheet, the report, the trend and the model file all come from the earlier model that you went back to, which learnt from {count:,} {count:label|labels}.",
        { count: model.labels },
      ),
      " ",
      textButton(Message("Use the latest"), () => change("settings", { pinned: null })),
    )
  );
}

/** @param {ProjectState} now */
export const canLearn = ({ classes }) => classes.filter((each) => each.leaf).length > 1;

/**
 * What the project needs next, and the link to it.
 * @returns {[string, Child]}
 */
export function nextStep() {
  const { model, rows, labelled, skipped, learning } = state();
  /** @param {string} screen @param {string} text */
  const onward = (screen, text) => link(screen, "button primary", text);
  if (!canLearn(state())) {
    return [
      Message(
        "A model needs two classes or more to tell apart. Add a class, or split the one that there is.",
      ),
      onward("classes", Message("Decide the classes")),
    ];
  }
  if (model?.validated || (learning.busy && labelled + skipped >= rows)) {
    return [
      Message(
        "See how well the model does, or drop another file on this page to have it filled in.",
      ),
      onward("check", Message("Check the model")),
    ];
  }
  const few = Message(
    "The model can be checked once there are about 20 labels, with a few in each class.",
  );
  if (labelled + skipped < rows) return [few, onward("label", Message("Start labelling"))];
  return [
    Message(
      "These are too few labels to measure a model on. Add another file, or take the results away.",
    ),
    onward("export", Message("Take the results away")),
  ];
}

/** @param {RowView} row */
const recentLine = (row) =>
  element(
    "li",
    "",
    link(
      "label",
      "",
      [
        element("bdi", "", row.text),
        element("b", "label", takesSeveral() ? themeChips(row.labels) : classOf(row.label)?.name),
      ],
      { row: row.id },
    ),
  );

/** @param {string} deal @param {Child} more goes before the latest labels */
export function progressCards(deal, more) {
  const { rows, labelled, model, learning, curve, classes, recent } = state();
  const few = classes
    .filter((each) => (takesSeveral() ? each.theme : each.leaf) && each.total < 3)
    .map((each) => each.name);
  const names = few.slice(0, 3).join(", ") + (few.length > 3 ? ", …" : "");
  return [
    element(
      "div",
      "card",
      element("h3", "", Message("Labelled")),
      element(
        "p",
        "",
        element("strong", { id: "labelled", class: "figure" }, whole(labelled)),
        element("span", "note", " / ", whole(rows)),
      ),
      few.length > 0 &&
        labelled > 0 &&
        element(
          "p",
          "note",
          Message("Short of examples: {names}. Search can find some.", { names }),
        ),
    ),
    element(
      "div",
      { class: "card", "data-learnt": model?.labels },
      element("h3", "", Message("How good it is now")),
      model?.validated
        ? [
            headline(model, deal === "sample"),
            model.estimate && curve.length > 1 && learningCurve(curve),
            adviceLine(model),
          ]
        : element(
            "p",
            "advice",
            labelled >= 60 && learning.busy
              ? Message("gallae is learning from your labels, and will then say how good it is.")
              : Message(
                  "A score appears here after about 60 labels, since it needs 20 rows that were drawn at random.",
                ),
          ),
      learningNote(),
    ),
    more,
    recent.length > 0 &&
      element(
        "div",
        "card recent",
        element(
          "h3",
          "",
          Message("Your latest labels"),
          link("rows", "link", Message("See all"), { show: "recent" }),
        ),
        element("ul", "", recent.map(recentLine)),
      ),
  ];
}
