// Saying what a change did, and undoing it.

/** @import { ChangeView, Updated } from "./responses.js" */
import { change, query, Refusal, STALE, saved, state, tab, whileUnsaved } from "./api.js";
import { confirmed, toast } from "./dialogs.js";
import { Message } from "./parts.js";
import { textButton } from "./widgets.js";

/** @param {ChangeView} step */
export function describe({ kind, name, into, count }) {
  const labelled = () =>
    name === null
      ? Message("Cleared {count:,} {count:label|labels}", { count })
      : Message("Labelled {count:,} {count:row|rows}: {name}", { count, name });
  /** @type {Record<string, () => string>} */
  const sentences = {
    label: labelled,
    bulk: labelled,
    confirm: () => Message("Kept a label: {name}", { name }),
    skip: () => Message("Skipped a row"),
    unskip: () => Message("Brought back the skipped rows"),
    add: () =>
      count > 1
        ? Message("Added {count:,} classes", { count })
        : Message("Added a class: {name}", { name }),
    topic: () => Message("Made a class of {count:,} {count:row|rows}: {name}", { count, name }),
    rename: () => Message("Edited a class: {name}", { name }),
    nest: () => Message("Moved a class: {name}", { name }),
    merge: () => Message("Merged classes: {name} → {into}", { name, into }),
    delete: () =>
      count
        ? Message("Deleted a class and its {count:,} {count:label|labels}: {name}", { count, name })
        : Message("Deleted a class: {name}", { name }),
    classes: () => Message("Changed the classes"),
    groups: () => Message("Changed the groups"),
    file: () => Message("Took in a file: {name}", { name }),
    columns: () => Message("Changed the columns: {name}", { name }),
    settle: () => Message("Settled a row: {name}", { name }),
    unflag: () => Message("Cleared a flag"),
    withdraw: () => Message("Withdrew {count:,} {count:label|labels}: {name}", { count, name }),
    answers: () =>
      Message("Stored the language model's answers for {count:,} {count:row|rows}", { count }),
    forget: () => Message("Forgot the language model's answers"),
    goal: () => Message("Changed the goal"),
    model: () => Message("Chose another model"),
  };
  return sentences[kind]();
}

/** The tabs whose changes the user has agreed to undo from this one. */
const trusted = new Set([tab]);

/** What the Undo button takes back: this tab's latest change, or else the project's. */
export const undoable = () => state().own_change ?? state().change;

/** @param {ChangeView} step @param {string} why */
async function agreed(step, why) {
  if (!(await confirmed(why, describe(step), Message("Undo"), "primary"))) return false;
  trusted.add(step.tab);
  return true;
}

/**
 * Undo a change. Another tab's is undone only after the user has been asked.
 * @param {ChangeView | null} [step]
 * @returns {Promise<Updated | undefined>}
 */
export async function undo(step) {
  await saved();
  const wanted = step === undefined ? undoable() : step;
  if (!wanted) return;
  const foreign = Message("Undo this change from another tab or an earlier visit?");
  if (!trusted.has(wanted.tab) && !(await agreed(wanted, foreign))) return;
  try {
    const answer = await change("undo", { change: wanted.id });
    toast(Message("Undone. {change}", { change: describe(wanted) }));
    return answer;
  } catch (error) {
    if (!(error instanceof Refusal) || error.status !== STALE) throw error;
    const latest = (await whileUnsaved(query("state"))).state.change;
    const blocked = Message("A later change has to be undone first. Undo it?");
    if (latest && (await agreed(latest, blocked))) return undo(latest);
  }
}

/** @param {ChangeView} step */
export const undoButton = (step) =>
  textButton(Message("Undo"), () =>
    document.dispatchEvent(new CustomEvent("undo", { detail: step })),
  );

/**
 * Make a change and, once it is stored, say so and offer to undo it.
 * @param {string} path @param {object} [body]
 */
export async function edit(path, body) {
  const answer = await change(path, body);
  if (answer.change) toast(describe(answer.change), { action: undoButton(answer.change) });
  return answer;
}
