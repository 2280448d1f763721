// What appears over a screen: dialogs, the progress of long tasks, and short messages.

/** @import { Child } from "./parts.js" */
/** @import { TaskStarted, TaskView } from "./responses.js" */
import { ask, query, Refusal, saved, token } from "./api.js";
import { element, fill, Message } from "./parts.js";
import { button } from "./widgets.js";

const [PATIENCE_MS, TOAST_MS] = [250, 6000];

/** @param {string} className @param {Child[]} children */
export function dialog(className, ...children) {
  const made = element("dialog", { class: className }, children);
  made.addEventListener("close", () => made.remove());
  document.body.append(made);
  made.showModal();
  return made;
}

/**
 * Ask before a step that costs something. Enter and Escape both leave things as they are.
 * @param {string} title @param {Child} cost @param {string} action
 * @returns {Promise<boolean>}
 */
export function confirmed(title, cost, action, className = "danger") {
  return new Promise((resolve) => {
    const box = dialog(
      "",
      element("h2", "", title),
      element("p", "intro", cost),
      element(
        "div",
        "actions",
        button(Message("Cancel"), () => box.close()),
        button(action, () => box.close("yes"), className),
      ),
    );
    box.addEventListener("close", () => resolve(box.returnValue === "yes"));
  });
}

/**
 * A dialog of fields. It stays open, with the reason, if what was typed is refused.
 * @param {string} title @param {Child} fields @param {() => Promise<unknown>} save
 */
export function formDialog(title, fields, save) {
  const problem = element("p", { class: "caution", role: "alert", hidden: true });
  /** @param {Event} event */
  const onsubmit = (event) => {
    event.preventDefault();
    save().then(
      () => box.close(),
      (error) => fill(problem, error.message).removeAttribute("hidden"),
    );
  };
  const actions = [
    button(Message("Cancel"), () => box.close()),
    element("button", "button primary", Message("Save")),
  ];
  const box = dialog(
    "",
    element(
      "form",
      { class: "stack", onsubmit },
      element("h2", "", title),
      fields,
      problem,
      element("div", "actions", actions),
    ),
  );
  box.querySelector("input")?.select();
  return box;
}

export class Cancelled extends Error {}

/**
 * Wait for a task, with its progress on a bar.
 * @param {Promise<TaskStarted>} started @param {HTMLProgressElement} bar
 * @param {() => boolean} cancelled whether to call it off
 * @returns {Promise<Omit<TaskView, "result"> & TaskStarted & { result: any }>}
 */
export async function outcome(started, bar, cancelled) {
  const { task } = await started;
  for (;;) {
    /** @type {TaskView} */
    const now = await ask(`tasks/${task}`, undefined, cancelled() ? "DELETE" : "GET");
    if (now.problem) throw new Refusal(now.problem);
    // A task that ended before it could be cancelled has had its effect.
    if (now.finished && now.cancelled && !now.result) throw new Cancelled();
    if (now.finished) return { ...now, task };
    if (now.doing) bar.dispatchEvent(new CustomEvent("doing", { detail: now.doing }));
    if (now.done === null) bar.removeAttribute("value");
    else bar.value = now.done;
  }
}

/**
 * Wait for a task. If it takes a while, show its progress in a dialog and offer to cancel.
 * @param {string} title @param {Promise<TaskStarted>} started
 */
export async function finish(title, started) {
  const bar = element("progress", { "aria-label": title });
  const doing = element("p", "note");
  bar.addEventListener("doing", (event) => fill(doing, /** @type {CustomEvent} */ (event).detail));
  /** @type {HTMLDialogElement | undefined} */
  let box;
  let cancelled = false;
  const timer = setTimeout(() => {
    box = dialog(
      "working",
      element("h2", "", title),
      bar,
      doing,
      element(
        "div",
        "actions",
        button(Message("Cancel"), () => box?.close()),
      ),
    );
    box.addEventListener("close", () => {
      cancelled = true;
    });
  }, PATIENCE_MS);
  try {
    return await outcome(started, bar, () => cancelled);
  } finally {
    clearTimeout(timer);
    box?.close();
    box?.remove();
  }
}

/**
 * Have a file made and save it. What there is to say of it comes back as paragraphs.
 * @param {string} path @param {object} wanted
 */
export async function download(path, wanted) {
  await saved();
  const done = await finish(Message("Making the file"), query(path, wanted));
  const href = `api/tasks/${done.task}/file?token=${encodeURIComponent(token)}`;
  element("a", { href, download: true }).click();
  toast(Message("Saved to your downloads: {name}", done.result));
  return done.warnings.map((warning) => element("p", "caution", warning));
}

export const toasts = element("div", { id: "toasts", role: "status" });
let fading = 0;

/**
 * A `lasting` message stays until it is closed or another comes, as a `problem` does.
 * @param {string} text
 * @param {{ problem?: boolean, lasting?: boolean, action?: Child }} [options]
 */
export function toast(text, { problem = false, lasting = problem, action } = {}) {
  const close = element(
    "button",
    { "aria-label": Message("Close"), onclick: () => fill(toasts) },
    "×",
  );
  const kind = problem ? "problem" : lasting ? "lasting" : "";
  fill(toasts, element("div", `toast ${kind}`, element("bdi", "", text), action, close));
  clearTimeout(fading);
  if (!lasting) fading = setTimeout(() => fill(toasts), TOAST_MS);
}
