// The panel on which the owner or a coder labels: one text, the classes, and one decision a key.

/** @import { Entry, Picked } from "./finder.js" */
/** @import { Child } from "./parts.js" */
/** @import { ChangeView, CodedClass } from "./responses.js" */
import { state } from "./api.js";
import { toasts } from "./dialogs.js";
import { digitKeys, digitOf, watchDigits } from "./digits.js";
import { entryOf, finder, isComposing } from "./finder.js";
import { element, fill, Message } from "./parts.js";
import { ThemeTicks, TONE_KEYS, takesSeveral } from "./themes.js";
import { button, key } from "./widgets.js";

const [LONG, PATIENCE_MS] = [300, 150];

/**
 * @typedef {object} PanelActions
 * @property {(picked: Picked) => Promise<ChangeView | null | undefined>} label
 * @property {() => unknown} confirm what Enter does
 * @property {() => unknown} back
 * @property {() => unknown} skip
 * @property {() => unknown} redraw called when the ticked themes change
 * @property {[string, string, () => unknown][]} [more] further buttons: a key, a title and an action
 * @property {(own: CodedClass) => Child} [mark] adds to a class in the list
 * @property {NewClasses} [adding] given only to someone who may add classes
 */

/**
 * @typedef {object} NewClasses
 * @property {() => Entry[]} extra what follows the classes in the list
 * @property {(name: string) => Promise<number>} addTheme
 * @property {(steps: ChangeView[]) => Promise<unknown>} retract takes back the labels of digits that began a name
 */

/** @param {PanelActions} actions */
export function labellingPanel({ label, confirm, back, skip, redraw, more = [], mark, adding }) {
  const [stage, top] = [element("div", "stage"), element("div", "shown")];
  const saved = element("p", { id: "saved", class: "note", role: "status" });
  /** @type {Promise<unknown> | null} */
  let busy = null;
  /** @type {CodedClass[]} */
  let listed = [];
  let [keys, ticks] = [new Map(), new ThemeTicks(null)];

  /**
   * Do one thing that leads to another text. A key pressed before that text is on show is dropped,
   * because it would label a text that nobody has read.
   * @template T
   * @param {() => Promise<T>} step
   */
  async function alone(step) {
    if (busy) return;
    const running = step();
    busy = running.catch(() => {});
    try {
      return await running;
    } finally {
      busy = null;
    }
  }

  /** As `alone`, but the step waits for its turn. @param {() => Promise<unknown>} step */
  async function inTurn(step) {
    while (busy) await busy;
    await alone(step);
  }

  /** A row of one class is done with one pick. A theme is only ticked. @param {Picked} picked */
  async function pick(picked) {
    if (!takesSeveral()) return label(picked);
    if (busy) return null;
    const name = picked.new_class;
    const id = name && adding ? await alone(() => adding.addTheme(name)) : picked.label;
    if (id) ticks.toggle(id);
    choices.forget(choices.input.value);
    redraw();
    return null;
  }

  /** @param {number} tone */
  function setTone(tone) {
    if (busy) return;
    ticks.setTone(tone);
    redraw();
  }

  /** @param {Entry} entry */
  function decorate({ own }) {
    const digit = [...keys].find(([, id]) => id === own?.id)?.[0];
    return [own && (takesSeveral() ? ticks.badge(own.id) : mark?.(own)), digit && key(digit)];
  }

  const choices = finder({
    offered: () => [...listed.map(entryOf), ...(listed.length && adding ? adding.extra() : [])],
    searched: () => state().classes.filter((each) => each.tone === null),
    pick(picked) {
      digits?.settle();
      return pick(picked);
    },
    decorate,
    adding: Boolean(adding),
  });
  /** @param {string} digit */
  const press = (digit) => (keys.has(digit) ? pick({ label: keys.get(digit) }) : null);
  const digits = adding && watchDigits(choices, { press, retract: adding.retract });
  const focus = () =>
    matchMedia("(pointer: fine)").matches && choices.input.focus({ preventScroll: true });
  const backButton = () => button([key("←"), Message("Undo")], back);
  const card = element(
    "div",
    "card labelling",
    top,
    element("div", "finding", choices.input, choices.list),
    element(
      "footer",
      "",
      backButton(),
      saved,
      element(
        "div",
        "actions",
        more.map(([name, title, act]) => button([title, key(name)], act)),
        button([Message("Skip"), key("→")], skip),
      ),
    ),
  );

  /**
   * @param {{ id: number, text: string, left_out: number }} row
   * @param {{ header: Child, passage: Child, below: Child }} parts
   */
  function draw({ id, text, left_out: count }, { header, passage, below }) {
    const long = text.length > LONG;
    top.dataset.row = `${id}`;
    card.classList.toggle("long", long);
    fill(
      top,
      element("header", "", header),
      element(
        "div",
        { id: "passage", tabindex: long && "0" },
        passage,
        count > 0 && element("p", "note", Message("… and {count:,} more characters.", { count })),
      ),
      below,
    );
    choices.draw();
    if (!stage.contains(card)) fill(stage, card);
    if (!document.querySelector("dialog[open]")) focus();
  }

  /** The ticked themes. @param {Child} title @param {boolean} guessed whether they are gallae's */
  function themeLine(title, guessed = false) {
    const hint = Message(
      "A theme's key goes through praise, complaint, neutral and off. +, - and = set the last theme's tone.",
    );
    const ticked = element("b", { id: "ticked" }, ticks.chips);
    return [
      element(
        "div",
        guessed ? "guess" : "guess none",
        element("p", "", element("span", "note", title), ticked),
        button([Message("Confirm"), key("Enter")], confirm, "primary"),
      ),
      state().coding === "tones" && element("p", "note below", hint),
    ];
  }

  /**
   * Store a decision and say so. The name that was typed for it has then done its work.
   * @template T
   * @param {Promise<T>} sent @param {(answer: T) => string | null} describe
   */
  async function saving(sent, describe) {
    const typed = choices.input.value;
    const waiting = setTimeout(() => fill(saved, Message("Saving…")), PATIENCE_MS);
    const answer = await sent.finally(() => {
      clearTimeout(waiting);
      fill(saved);
    });
    const change = describe(answer);
    fill(saved, change && ["✓ ", Message("Saved. {change}", { change })]);
    choices.forget(typed);
    // Lasting news, such as a change to the classes, outlives a label.
    if (!toasts.querySelector(".lasting")) fill(toasts);
    return answer;
  }

  /** @param {number} pages */
  function scrollText(pages) {
    const text = document.getElementById("passage");
    text?.scrollBy(0, 0.85 * pages * text.clientHeight);
  }

  /** @param {KeyboardEvent} event */
  function onKey(event) {
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    const onControl = /** @type {Element} */ (event.target).matches("a, button, summary");
    if (onControl && ["Enter", " "].includes(event.key)) return;
    if (event.key.length === 1 && event.key !== " ") choices.input.focus({ preventScroll: true });
    if (event.key.startsWith("Page")) {
      event.preventDefault();
      return scrollText(event.key === "PageUp" ? -1 : 1);
    }
    if (event.isComposing || !choices.isIdle() || digits?.onKey(event)) return;
    const digit = digitOf(event);
    if (!digit && isComposing(event)) return;
    /** @type {Map<string, () => unknown>} */
    const actions = new Map([
      ["Enter", confirm],
      ["ArrowRight", skip],
      ["ArrowLeft", back],
      [" ", () => scrollText(event.shiftKey ? -1 : 1)],
    ]);
    for (const [name, , act] of more) actions.set(name, act);
    for (const name of keys.keys()) actions.set(name, () => press(name));
    for (const [sign, tone] of takesSeveral() ? TONE_KEYS : [])
      actions.set(sign, () => setTone(tone));
    const action = actions.get(digit ?? event.key);
    if (!action) return;
    event.preventDefault();
    digits?.settle();
    if (!event.repeat || event.key === " ") action();
  }

  return {
    ...{ stage, saved, alone, inTurn, saving, draw, themeLine, backButton, focus, onKey },
    isBusy: () => busy !== null,
    isIdle: () => busy === null && choices.isIdle(),
    ticks: () => ticks,
    /** Start the ticks afresh, for another text. @param {ConstructorParameters<typeof ThemeTicks>[0]} from */
    startTicks(from) {
      ticks = new ThemeTicks(from);
    },
    /** List these classes, and give the first ones their keys. @param {CodedClass[]} classes */
    offer(classes) {
      [listed, keys] = [classes, digitKeys(classes, state().classes)];
    },
  };
}
