// A digit picks a class at once, unless it turns out to begin a name such as "1:1 문의".

/** @import { ChangeView, CodedClass } from "./responses.js" */
import { whileUnsaved } from "./api.js";

const DIGITS = "1234567890";
// Nobody reads a text and starts to type its class in less.
const TYPING_MS = 600;
// A name may begin with a year. More digits than that are someone labelling fast.
const NAME_DIGITS = 4;

/** An input method may hide a key's name, but not its place. @param {KeyboardEvent} event */
export function digitOf({ key, code, shiftKey }) {
  const hidden = key === "Process" && !shiftKey && /^Digit\d$/.test(code);
  return hidden ? code.slice(-1) : /^\d$/.exec(key)?.[0];
}

/**
 * The class that each digit picks. A digit that begins a class's name is left free for typing it,
 * and one that is a class's whole name picks that class.
 * @param {CodedClass[]} listed @param {CodedClass[]} all
 * @returns {Map<string, number>}
 */
export function digitKeys(listed, all) {
  const keys = new Map();
  const waiting = listed.filter(({ name }) => !/^\d$/.test(name));
  for (const digit of DIGITS) {
    const begun = all.filter(({ name }) => name.startsWith(digit));
    const own = begun.length
      ? begun.length === 1 && begun[0].name === digit && begun[0]
      : waiting.shift();
    if (own) keys.set(digit, own.id);
  }
  return keys;
}

/**
 * Digits that were taken as keys stay in the box for a moment, unseen. If other letters follow,
 * they were the start of a name: their labels are retracted, and the name stays to be picked.
 * @param {{ input: HTMLInputElement, draw: () => void }} box
 * @param {object} actions
 * @param {(digit: string) => Promise<ChangeView | null | undefined> | null} actions.press null if the digit is no key
 * @param {(steps: ChangeView[]) => Promise<unknown>} actions.retract gets the latest change first
 */
export function watchDigits({ input, draw }, { press, retract }) {
  /** @type {(Promise<ChangeView | null | undefined> | null)[]} what each digit of the run did */
  let made = [];
  let [run, timer] = ["", 0];

  function hide() {
    clearTimeout(timer);
    if (input.classList.contains("keyed")) input.value = "";
    input.classList.remove("keyed");
  }

  /** The digits so far were keys. */
  function settle() {
    hide();
    [made, run] = [[], ""];
  }

  /** @param {typeof made} pending */
  async function takeBack(pending) {
    const answers = await Promise.all(pending.map((each) => each?.catch(() => null)));
    const steps = answers.flatMap((step) => step ?? []).reverse();
    if (steps.length) await retract(steps);
  }

  input.addEventListener("input", () => {
    const keyed = input.classList.contains("keyed");
    if (!run || (keyed && /^\d*$/.test(input.value))) return;
    // No name begins with a mark such as ":", so one continues the digits however late it comes.
    if (!keyed && !/^[:./~-]$/.test(input.value)) return settle();
    if (!keyed) input.value = run + input.value;
    const fast = run.length > NAME_DIGITS;
    if (fast) input.value = input.value.replace(/^\d+(?=\d)/, "");
    const pending = fast ? made.slice(-1) : made;
    input.classList.remove("keyed");
    settle();
    draw();
    whileUnsaved(takeBack(pending));
  });

  /** Whether the key was a digit. @param {KeyboardEvent} event */
  function onKey(event) {
    const digit = digitOf(event);
    if (!digit) return false;
    if (event.repeat) {
      event.preventDefault();
      return true;
    }
    const keyed = input.classList.contains("keyed");
    if (!keyed) settle();
    const pressed = press(digit);
    if (!pressed && !keyed) return true;
    made.push(pressed);
    run += digit;
    input.classList.add("keyed");
    clearTimeout(timer);
    timer = setTimeout(hide, TYPING_MS);
    return true;
  }

  return { onKey, settle };
}
