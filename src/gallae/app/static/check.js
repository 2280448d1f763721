// Checking the model: what it can do alone, where it goes wrong, and the models before it.

/** @import { Screen } from "./page.js" */
/** @import { Child } from "./parts.js" */
/** @import { CheckView, GoalView, ProjectState, StoredModelView } from "./responses.js" */
import { keepPlace, link } from "./address.js";
import { tryBox } from "./answer.js";
import { change, classOf, query, state } from "./api.js";
import { assistanceCard, inUse } from "./assistant.js";
import { className } from "./finder.js";
import { element, fill, Message, percent, whole } from "./parts.js";
import { canLearn, headline, learningCurve, learningNote, nextStep } from "./progress.js";
import { rowList } from "./rows.js";
import {
  button,
  changed,
  differs,
  empty,
  headedTable,
  heading,
  keepingFocus,
  meter,
  rememberTyping,
  when,
} from "./widgets.js";

/**
 * @typedef {{ view: Child, load?: () => unknown, update?: (before: ProjectState) => unknown }} Tab
 * @typedef {(findings: () => CheckView, start: number) => Tab} TabMaker
 */

const PAIRS = 12;

/**
 * The answer to "can I use this?" at a goal, whether it is a yes, and what to do next.
 * @param {GoalView} found @returns {[string, boolean, Child]}
 */
function usability({ goal, accuracy, met, review }) {
  const { rows, labelled, model } = state();
  const blank = rows - labelled;
  const away = (/** @type {string} */ kind) =>
    link("export", `button ${kind}`, Message("Take the results away"));
  const more = [link("label", "button primary", Message("Label more rows")), away("")];
  if (!blank)
    return [Message("Yes. Every row has a label, so the sheet is ready."), true, away("primary")];
  if (!model?.estimate)
    return [
      Message("Not yet. Nobody knows how right the guesses are until a random sample is labelled."),
      false,
      [
        link("label", "button primary", Message("Label rows drawn at random"), { deal: "sample" }),
        away(""),
      ],
    ];
  if (review === null) return [Message("gallae is still guessing the rows."), false, null];
  const said = { blank, review, goal: percent(goal, 0), done: blank - review };
  if (!met || accuracy === null || review === blank) {
    const text = Message(
      "Not yet. About {share} of the guesses are right, and none is sure enough for your goal of {goal}.",
      { ...said, share: percent(model.estimate.accuracy, 0) },
    );
    return [text, false, more];
  }
  const values = { ...said, share: percent(accuracy, 0) };
  if (!review)
    return [Message("Yes. About {share} of the guesses are right.", values), true, away("primary")];
  if (2 * review > blank) {
    const text = Message(
      "In part. gallae can do {done:,} of the {blank:,} rows, about {share} of them right, and a person has to review the other {review:,}.",
      values,
    );
    return [text, false, more];
  }
  const text = Message(
    "Yes, once a person has reviewed {review:,} of the {blank:,} rows. About {share} of the others are right.",
    values,
  );
  return [
    text,
    true,
    [link("rows", "button primary", Message("Review them"), { show: "review" }), away("")],
  ];
}

/** @param {GoalView[]} goals @param {HTMLElement} opening where the answer for each goal goes */
function automation(goals, opening) {
  const outcome = element("div", { id: "outcome" });
  const gaps = goals.map(({ goal }) => Math.abs(goal - state().goal));
  const aim = Message("How often the automatic answers should be right");
  const slider = element("input", {
    id: "goal",
    type: "range",
    min: 0,
    max: goals.length - 1,
    "aria-label": aim,
  });
  slider.valueAsNumber = gaps.indexOf(Math.min(...gaps));
  /** @param {string} title @param {string} figure @param {Child} text */
  const part = (title, figure, text) =>
    element(
      "div",
      "",
      element("h3", "", title),
      element("strong", "figure", figure),
      element("p", "note", text),
    );

  function show() {
    const { goal, accuracy, met, review } = goals[slider.valueAsNumber];
    const blank = state().rows - state().labelled;
    const ofBlank = Message("of the {count:,} {count:row|rows} with no label", { count: blank });
    const measured =
      accuracy === null
        ? Message("How often they are right isn't known yet, so gallae marks rows cautiously.")
        : Message("The automatic answers are right about {share} of the time.", {
            share: percent(accuracy, 0),
          });
    const missed = !met && state().model?.estimate;
    const [answer, usable, next] = usability(goals[slider.valueAsNumber]);
    opening.classList.toggle("yes", usable);
    keepingFocus(opening, () =>
      fill(opening, element("h2", "", answer), element("div", "actions", next)),
    );
    slider.setAttribute("aria-valuetext", percent(goal, 0));
    fill(
      outcome,
      element(
        "div",
        "trio",
        part(Message("Goal"), percent(goal, 0), aim),
        blank > 0 && [
          part(Message("Done by gallae"), review === null ? "…" : whole(blank - review), ofBlank),
          part(Message("Left to a person"), review === null ? "…" : whole(review), ofBlank),
        ],
      ),
      element(
        "p",
        missed ? "note verdict missed" : "note verdict",
        missed
          ? Message("The model doesn't reach this goal yet. Lower it, or label more rows.")
          : measured,
      ),
    );
  }

  slider.oninput = show;
  slider.onchange = () => change("settings", { goal: goals[slider.valueAsNumber].goal });
  show();
  return [
    outcome,
    slider,
    element(
      "p",
      "ends note",
      element("span", "", Message("More is automatic")),
      element("span", "", Message("Fewer mistakes")),
    ),
  ];
}

/** @type {TabMaker} */
function confusionsTab(findings, start) {
  /** @type {{ label?: number, guess?: number }} */
  let chosen = {};
  const [left, title] = [element("div", ""), element("h3", "")];
  const rows = rowList(
    () => ({ show: "mistaken", ...chosen }),
    () => element("p", "note", Message("No mistakes are left here.")),
    { start },
  );

  /** @param {typeof chosen} choice @param {Child[]} children */
  function entry(choice, ...children) {
    const onclick = () => {
      chosen = choice;
      draw();
      rows.load(0);
    };
    return element("button", { "aria-pressed": `${!differs(choice, chosen)}`, onclick }, children);
  }

  /** @param {number} id */
  const named = (id) => [classOf(id)].map((own) => own && className(own));

  function draw() {
    const pairs = findings()
      .pairs.filter((pair) => classOf(pair.label) && classOf(pair.guess))
      .slice(0, PAIRS);
    const classes = findings().classes.filter((each) => classOf(each.label));
    if (!classOf(chosen.label)) chosen = { label: pairs[0]?.label, guess: pairs[0]?.guess };
    const [own, guess] = [classOf(chosen.label)?.name, classOf(chosen.guess)?.name];
    fill(
      title,
      own &&
        (guess
          ? Message("Labelled “{own}”, but taken for “{guess}”", { own, guess })
          : Message("Labelled “{own}”, but taken for another class", { own })),
    );
    keepingFocus(left, () =>
      fill(
        left,
        pairs.length > 0 && element("h3", "", Message("Most often mixed up")),
        element(
          "div",
          "entries",
          pairs.map(({ count, ...pair }) =>
            entry(
              pair,
              element("span", "", named(pair.label), " → ", named(pair.guess)),
              element("b", "", whole(count)),
            ),
          ),
        ),
        element("h3", "", Message("How many of each class's labelled rows it finds")),
        state().model?.skewed &&
          element(
            "p",
            "note",
            Message("The labelled rows are no random sample, so other rows may differ."),
          ),
        element(
          "div",
          "entries",
          classes.map(({ label, found }) => entry({ label }, named(label), meter(found))),
        ),
      ),
    );
  }

  draw();
  return {
    view: element("div", "confusions", left, element("div", "", title, rows.view)),
    load: rows.load,
    update(before) {
      if (changed(before, "model", "classes")) draw();
      rows.update(before);
    },
  };
}

/** @param {string} show @param {string} intro @param {string} title @param {string} text @returns {TabMaker} */
const listTab = (show, intro, title, text) => (_, start) => {
  const rows = rowList(
    () => ({ show }),
    () => empty(title, text),
    { start },
  );
  return { ...rows, view: [element("p", "intro", intro), rows.view] };
};

/** @type {TabMaker} */
function tryTab() {
  const view = tryBox(async (text) => (await query("try", { text })).answer);
  for (const box of view.querySelectorAll("textarea")) rememberTyping(box, "tried text");
  return { view };
}

/** @type {TabMaker} */
function modelsTab(findings) {
  const view = element("div", "");
  /** @param {StoredModelView} model @param {number} at */
  const line = ({ id, created, labels, accuracy }, at) =>
    element(
      "tr",
      "",
      element(
        "th",
        "",
        when(created),
        at === 0 && [" ", element("span", "note", Message("latest"))],
      ),
      element("td", "", whole(labels)),
      element("td", "", accuracy === null ? "–" : meter(accuracy)),
      element(
        "td",
        "",
        id === state().model?.id
          ? element("span", "badge", Message("In use"))
          : button(Message("Use this one"), () => change("settings", { pinned: at ? id : null })),
      ),
    );
  const titles = [Message("Made"), Message("Labels learnt"), Message("How often it is right"), ""];
  const table = () =>
    headedTable(
      titles.map((text) => element("th", "", text)),
      findings().models.map(line),
    );
  const intro = Message(
    "gallae keeps the latest models, and the best from each stage of your work. Going back to one changes the guesses and the files that you take away, but none of your labels.",
  );
  const load = () =>
    keepingFocus(view, () =>
      fill(view, element("p", "intro", intro), element("div", "wide", table())),
    );
  return { view, load, update: (before) => changed(before, "model", "learning") && load() };
}

/** @type {[string, TabMaker, ("doubtful" | "review")?][]} each tab's title, its maker, and its count */
const TABS = [
  [Message("Confused classes"), confusionsTab],
  [
    Message("Labels that look wrong"),
    listTab(
      "doubtful",
      Message(
        "The other rows suggest another class for these. Fix the label, or say that it is right.",
      ),
      Message("No label looks wrong"),
      Message("gallae looks again each time that it learns."),
    ),
    "doubtful",
  ],
  [
    Message("Rows to review"),
    listTab(
      "review",
      Message(
        "gallae is not sure enough of these to reach your goal. The least sure come first, and each that you label teaches it.",
      ),
      Message("Nothing needs review"),
      Message("Every row has a label, or a guess that is sure enough."),
    ),
    "review",
  ],
  [Message("Try a text"), tryTab],
  [Message("Earlier models"), modelsTab],
];

/** @param {URLSearchParams} place @returns {Promise<Screen>} */
export async function checkScreen(place) {
  const view = element("div", "");
  const [summary, trade, warnings] = [
    element("div", "card quality"),
    element("div", "card automation"),
    element("div", ""),
  ];
  const opening = element("div", { id: "usable", class: "card usable" });
  const [tabs, body] = [element("div", "tabs"), element("div", "")];
  const assistance = element("div", "below");
  const drawAssistance = () =>
    keepingFocus(assistance, () => fill(assistance, canLearn(state()) && assistanceCard()));
  /** @type {CheckView | null} */
  let findings = null;
  /** @type {Tab | undefined} */
  let tab;
  let [current, latest] = [Number(place.get("tab")) % TABS.length || 0, 0];

  /** @param {number} at */
  async function openTab(at, start = 0) {
    const opened = TABS[at][1](() => /** @type {CheckView} */ (findings), start);
    [current, tab] = [at, opened];
    await opened.load?.();
    if (opened !== tab) return;
    if (view.isConnected) keepPlace({ tab: at, from: start });
    drawTabs();
    fill(body, opened.view);
  }

  function drawTabs() {
    const buttons = TABS.map(([title, , counted], at) => {
      const count = counted && findings?.[counted];
      return element(
        "button",
        { "aria-pressed": `${at === current}`, onclick: () => openTab(at) },
        title,
        count ? element("span", "badge review", whole(count)) : null,
      );
    });
    keepingFocus(tabs, () => fill(tabs, buttons));
  }

  function drawSummary() {
    const { model, curve } = state();
    if (!model || !findings) return;
    const { held_out, top_level } = findings;
    keepingFocus(summary, () =>
      fill(
        summary,
        element(
          "div",
          "",
          element("h3", "", Message("How good it is now")),
          held_out === null
            ? headline(model)
            : [
                element("strong", { id: "accuracy", class: "figure" }, percent(held_out, 0)),
                element("p", "note", Message("How often it is right on rows that it hasn't seen.")),
              ],
          top_level &&
            element(
              "p",
              { id: "top-level", class: "advice" },
              element("b", "", percent(top_level.accuracy, 0)),
              " ",
              Message("at the top level, {name}", top_level),
            ),
        ),
        model.estimate && curve.length > 1 && learningCurve(curve),
        element("div", "across", element("p", "advice", model.advice), learningNote()),
      ),
    );
  }

  async function draw() {
    const { model, learning } = state();
    const turn = ++latest;
    if (!model?.validated) {
      findings = null;
      const [advice, onward] = nextStep();
      const waiting = canLearn(state()) && (learning.busy || learning.paused);
      fill(
        view,
        element(
          "div",
          "card",
          waiting
            ? empty(Message("gallae is learning from your labels"), learningNote())
            : empty(Message("Nothing to check yet"), learning.problem ?? advice, onward),
        ),
        assistance,
      );
      return;
    }
    /** @type {CheckView} */
    const answer = await query("check");
    if (turn !== latest || !answer.goals.length) return;
    const before = findings;
    findings = answer;
    drawSummary();
    // Redrawing would take the slider from under the hand that is moving it.
    const stale = differs(before?.goals, answer.goals) || !trade.contains(document.activeElement);
    if (stale && !trade.querySelector(":active"))
      keepingFocus(trade, () => fill(trade, automation(answer.goals, opening)));
    fill(
      warnings,
      answer.warnings.map((text) => element("p", "caution", text)),
    );
    if (before) return drawTabs();
    await openTab(current, Number(place.get("from")));
    fill(
      view,
      heading(Message("Can I use this?"), null),
      opening,
      element("div", "overview", summary, trade),
      inUse() && assistance,
      warnings,
      element("div", "card below", tabs, body),
      !inUse() && assistance,
    );
  }

  /** @param {ProjectState} before */
  async function update(before) {
    if (changed(before, "assistance", "classes", "model")) drawAssistance();
    if (changed(before, "model", "change", "goal", "learning")) await draw();
    if (findings) tab?.update?.(before);
  }

  drawAssistance();
  await draw();
  return { view, update };
}
