// Choosing a class from a list, or by typing a part of its name.

/** @import { Child } from "./parts.js" */
/** @import { CodedClass } from "./responses.js" */
import { randomName, state } from "./api.js";
import { dialog } from "./dialogs.js";
import { matching } from "./matching.js";
import { element, fill, Message, searchable } from "./parts.js";
import { button } from "./widgets.js";

/**
 * A class as the routes take it: one that exists, a new name, or the class of rows that fit none.
 * @typedef {{ label?: number | null, new_class?: string, none?: boolean, themes?: object[] }} Picked
 * @typedef {{ picked: Picked, text: Child, own?: CodedClass }} Entry
 */

const SHOWN = 60;
const SEVERAL = /[,，;|]/;

/** @param {CodedClass} own */
export const className = ({ label, name }) =>
  element(
    "bdi",
    "",
    label !== name && element("small", "", label.slice(0, -name.length).replaceAll(" > ", " › ")),
    name,
  );

/** @param {CodedClass} own @returns {Entry} */
export const entryOf = (own) => ({ picked: { label: own.id }, text: className(own), own });

/** An entry for "None of these", until the project has that class. @returns {Entry[]} */
export const noneEntry = () =>
  state().none_class ? [] : [{ picked: { none: true }, text: Message("None of these") }];

/**
 * Whether a key belongs to a syllable that is being composed.
 *
 * Chrome sends the Enter that ends a syllable twice, first as composing and then plainly. Safari
 * ends the syllable first, and then sends it once with the input method's key code. So one press
 * of Enter gives exactly one event that is not composing.
 * @param {KeyboardEvent} event
 */
export const isComposing = (event) =>
  event.isComposing || (event.keyCode === 229 && event.key !== "Enter");

/**
 * A text box over a list of classes.
 * @param {object} options
 * @param {() => Entry[]} options.offered the list while nothing is typed
 * @param {() => CodedClass[]} options.searched
 * @param {(picked: Picked) => unknown} options.pick
 * @param {(entry: Entry) => Child} [options.decorate] adds to an entry while nothing is typed
 * @param {boolean} [options.adding] whether a new name may become a class
 */
export function finder({ offered, searched, pick, decorate = () => null, adding = false }) {
  const name = `finder-${randomName()}`;
  const hint = adding
    ? Message("Type to find a class, or to add one")
    : Message("Type to find a class");
  const input = element("input", {
    type: "text",
    role: "combobox",
    placeholder: hint,
    "aria-label": hint,
    "aria-controls": name,
    "aria-expanded": "true",
    autocomplete: "off",
    spellcheck: "false",
  });
  const list = element("div", {
    id: name,
    class: "choices",
    role: "listbox",
    "aria-label": Message("Classes"),
  });
  /** @type {Entry[]} */
  let entries = [];
  let active = -1;
  // The labelling screen marks digits that it took as keys, and they are no part of a name.
  const typed = () => (input.classList.contains("keyed") ? "" : input.value.trim());

  /** @param {number} place */
  function activate(place) {
    active = place;
    const options = [...list.querySelectorAll("[role=option]")];
    for (const [at, option] of options.entries())
      option.setAttribute("aria-selected", `${at === active}`);
    input.setAttribute("aria-activedescendant", options[active]?.id ?? "");
    if (place > 0) options[active]?.scrollIntoView({ block: "nearest" });
    else list.scrollTop = 0;
  }

  /** @param {string} text @returns {{ found: Entry[], remark?: string, sure: boolean }} */
  function search(text) {
    const { found, near } = matching(searched(), text);
    if (SEVERAL.test(text) && (near || !found.length)) {
      const each = text
        .split(SEVERAL)
        .filter(searchable)
        .flatMap((part) => matching(searched(), part).found);
      return {
        found: [...new Set(each)].map(entryOf),
        remark: Message("A row takes one class. Pick the main one."),
        sure: false,
      };
    }
    const exact = found.some((each) =>
      [each.name, each.label].map(searchable).includes(searchable(text)),
    );
    const fresh =
      adding && !exact
        ? [{ picked: { new_class: text }, text: Message("Add the class “{name}”", { name: text }) }]
        : [];
    const unsure = near && found.length > 0;
    const remark = unsure
      ? Message("No class has that name. Pick a similar one, or add it.")
      : undefined;
    return { found: [...found.map(entryOf), ...fresh], remark, sure: !unsure };
  }

  function draw() {
    const text = typed();
    const { found, remark, sure } = text
      ? search(text)
      : { found: offered(), remark: "", sure: false };
    entries = found.filter((entry, at) => at < SHOWN || !entry.own);
    /** @param {Entry} entry @param {number} at */
    const option = (entry, at) =>
      element(
        "button",
        {
          type: "button",
          id: `${name}-${at}`,
          role: "option",
          tabindex: -1,
          class: !entry.own && "new",
          title: entry.own?.description,
          onmousedown: (/** @type {Event} */ event) => event.preventDefault(),
          onclick: () => pick(entry.picked),
        },
        entry.text,
        !text && decorate(entry),
      );
    const more = found.length - entries.length;
    fill(
      list,
      remark && element("p", "note", remark),
      entries.map(option),
      more > 0 &&
        element("p", "note", Message("{count:,} more. Type to find them.", { count: more })),
      !entries.length &&
        text &&
        element("p", "note", Message("Nothing matches “{text}”.", { text })),
    );
    // Nothing is selected for Enter to take unless what was typed plainly means it.
    activate(sure ? 0 : -1);
  }

  /** Empty the box, unless more has been typed since. @param {string} used */
  function forget(used) {
    if (!input.classList.contains("keyed") && input.value === used) input.value = "";
  }

  function clear() {
    input.value = "";
    draw();
  }

  input.oninput = draw;
  input.onkeydown = (event) => {
    if (isComposing(event)) return;
    if (event.key === "ArrowDown") activate((active + 1) % entries.length);
    else if (event.key === "ArrowUp") activate((active <= 0 ? entries.length : active) - 1);
    else if (event.key === "Enter" && entries[active]) event.repeat || pick(entries[active].picked);
    else if (event.key === "Enter" && typed()) activate(0);
    else if (event.key === "Escape" && (typed() || active >= 0)) clear();
    else return;
    event.preventDefault();
    event.stopPropagation();
  };
  draw();
  return { input, list, draw, forget, isIdle: () => !typed() && active < 0 };
}

/**
 * Ask for a class in a dialog. Closing it gives undefined.
 * @param {string} title
 * @param {{ among?: CodedClass[], extra?: Entry[], adding?: boolean, above?: Child }} options
 * @returns {Promise<Picked | undefined>}
 */
export function pickClass(title, { among = state().classes, extra = [], adding = false, above }) {
  return new Promise((resolve) => {
    /** @param {Picked} picked */
    const pick = (picked) => {
      resolve(picked);
      box.close();
    };
    const { input, list } = finder({
      offered: () => [...among.map(entryOf), ...extra],
      searched: () => among,
      pick,
      adding,
    });
    const box = dialog(
      "finder",
      element("h2", "", title),
      above,
      input,
      list,
      element(
        "div",
        "actions",
        button(Message("Cancel"), () => box.close()),
      ),
    );
    box.addEventListener("close", () => resolve(undefined));
    input.focus();
  });
}
