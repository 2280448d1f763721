// A model's answer for one text, with the words behind it: on the server's page and in the workbench.

import { element, fill, Message, percent } from "./parts.js";

/**
 * @typedef {{ source: string, text: string, start: number, end: number, share: number }} Part
 * @typedef {{ label: string, text: string, vote: number }} Neighbor
 * @typedef {{ label: string, parts: Part[], neighbors: Neighbor[] }} Explanation
 * @typedef {object} Answer
 * @property {string | string[]} predicted
 * @property {number} confidence
 * @property {boolean} needs_review
 * @property {string} [sure_label]
 * @property {Explanation | Explanation[]} explanation
 */

const SHOWN = 6;
/** @param {number} share */
const signed = (share) => (share < 0 ? "−" : "+") + Math.abs(share).toFixed(2);

/** No answer is certain, even when it has been rounded to 1. @param {number} confidence */
export const chance = (confidence, digits = 1) => percent(Math.min(confidence, 0.9999), digits);

/** @param {string} text @param {Part[]} parts */
export function passage(text, parts = []) {
  // Offsets count code points, and JavaScript's strings don't.
  const letters = Array.from(text);
  const words = parts.filter((part) => part.source === "word");
  const most = words.reduce((top, word) => Math.max(top, Math.abs(word.share)), 1e-9);
  const made = element("p", "passage");
  let position = 0;
  for (const { start, end, share } of words) {
    const shade = (share < 0 ? "astray" : "for") + Math.round((4 * Math.abs(share)) / most);
    const mark = element("mark", { class: shade }, letters.slice(start, end).join(""));
    made.append(letters.slice(position, start).join(""), mark);
    position = end;
  }
  made.append(letters.slice(position).join(""));
  return made;
}

export const legend = () =>
  element(
    "p",
    "legend",
    element("mark", "for3", Message("speaks for the label")),
    element("mark", "astray3", Message("speaks against it")),
  );

/** @param {Part} part */
function partName({ source, text }) {
  if (source === "word" || source === "column") return text;
  if (source === "rule") return Message("Rule: {rule}", { rule: text });
  return source === "encoder" ? Message("(meaning of the whole text)") : `(${source})`;
}

/** @param {Explanation} explanation */
function shares({ parts, neighbors }) {
  /** @type {[string, number][]} */
  const rows = neighbors.length
    ? neighbors.map((near) => [`${near.label}: ${near.text}`, near.vote])
    : parts.map((part) => [partName(part), part.share]);
  rows.sort((a, b) => Math.abs(b[1]) - Math.abs(a[1]));
  /** @param {[string, number]} row */
  const line = ([name, share]) => [
    element("bdi", "", name),
    element("i", { class: share < 0 && "astray", "--share": Math.abs(share / rows[0][1]) }),
    element("span", "note", signed(share)),
  ];
  return element(
    "div",
    "shares",
    rows
      .filter((row) => row[1])
      .slice(0, SHOWN)
      .map(line),
  );
}

/** @param {string} text @param {Answer} found */
function answer(text, { predicted, confidence, needs_review, sure_label, explanation }) {
  return element(
    "div",
    "answer",
    element(
      "header",
      "",
      element(
        "h2",
        { id: "label", class: "label" },
        [predicted].flat().join(", ") || Message("(no label)"),
      ),
      needs_review &&
        element("span", { id: "review", class: "badge review" }, Message("Needs review")),
      element(
        "p",
        "confidence",
        element("span", "note", Message("Confidence")),
        " ",
        element("b", { id: "confidence" }, chance(confidence)),
      ),
    ),
    sure_label &&
      sure_label !== predicted &&
      element(
        "p",
        "note",
        Message("It is sure only as far as this: {label}", { label: sure_label }),
      ),
    [explanation]
      .flat()
      .map((each) => [
        element("h3", "", Message("Evidence for {label}", { label: each.label })),
        passage(text, each.parts),
        shares(each),
      ]),
    legend(),
  );
}

/**
 * A box to try any text.
 * @param {(text: string) => Promise<Answer>} classify throws its errors in the reader's words
 */
export function tryBox(classify) {
  const text = element("textarea", { id: "text", rows: 3, spellcheck: "false" });
  const result = element("div", {
    id: "result",
    class: "below",
    "aria-live": "polite",
    hidden: true,
  });
  /** @param {Node | null} child */
  const show = (child) => (fill(result, child).hidden = !child);
  let latest = 0;

  /** @param {Event} event */
  async function submit(event) {
    event.preventDefault();
    const [turn, asked] = [++latest, text.value];
    if (!asked.trim()) return show(element("p", "note", Message("Type or paste a text first.")));
    show(element("p", "note", Message("Classifying…")));
    const shown = await classify(asked).then(
      (found) => answer(asked, found),
      (error) => element("p", { id: "error", class: "caution", role: "alert" }, error.message),
    );
    if (turn !== latest) return;
    show(shown);
    result.scrollIntoView({ block: "nearest" });
  }

  text.onkeydown = (event) => {
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) submit(event);
  };
  text.oninput = () => {
    latest += 1;
    show(null);
  };
  return element(
    "form",
    { class: "try", onsubmit: submit },
    element("label", { for: "text" }, Message("Text to classify")),
    text,
    element(
      "div",
      "actions",
      element("span", "note", "Ctrl + Enter"),
      element("button", "button primary", Message("Classify")),
    ),
    result,
  );
}
