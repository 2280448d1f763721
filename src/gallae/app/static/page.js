// The workbench's frame: the top bar, and the screen that the address names.

/** @import { Child } from "./parts.js" */
/** @import { ChangeView, ProjectState } from "./responses.js" */
import { address, link } from "./address.js";
import { ask, project, query, Refusal, state } from "./api.js";
import { settingsButton } from "./assistant.js";
import { checkScreen } from "./check.js";
import { classesScreen } from "./classes.js";
import { columnsScreen } from "./columns.js";
import { Cancelled, toast, toasts } from "./dialogs.js";
import { exportScreen } from "./export.js";
import { filesScreen } from "./files.js";
import { groupsScreen } from "./groups.js";
import { describe, undo, undoable } from "./history.js";
import { homeScreen } from "./home.js";
import { labelScreen } from "./label.js";
import { byId, element, fill, Message } from "./parts.js";
import { canLearn } from "./progress.js";
import { quitButton } from "./quit.js";
import { rowsScreen } from "./rows.js";
import { teamScreen } from "./team.js";
import { topicNotice, trendScreen } from "./trend.js";
import { uploadDropped } from "./upload.js";
import { empty, languageButton } from "./widgets.js";

/**
 * @typedef {object} Screen
 * @property {Child} [view]
 * @property {() => unknown} [focus]
 * @property {(before: ProjectState) => unknown} [update] called when the project's state changes
 * @property {(step?: ChangeView) => unknown} [undo] in place of the plain undoing
 * @property {(event: KeyboardEvent) => unknown} [key]
 */

/** @type {Record<string, (place: URLSearchParams) => Promise<Screen>>} */
const SCREENS = {
  files: filesScreen,
  columns: columnsScreen,
  classes: classesScreen,
  groups: groupsScreen,
  label: labelScreen,
  rows: rowsScreen,
  team: teamScreen,
  check: checkScreen,
  trend: trendScreen,
  export: exportScreen,
};
/** @type {[string[], string, (now: ProjectState) => unknown][]} each step's screens, title and end */
const STEPS = [
  [["files", "columns"], Message("Files"), () => true],
  [["classes", "groups"], Message("Classes"), canLearn],
  [
    ["label"],
    Message("Label rows"),
    (now) => now.model && (now.model.enough || now.labelled === now.rows),
  ],
  [["rows"], Message("Search"), () => false],
  [["team"], Message("Team"), () => false],
  [["check"], Message("Check"), () => false],
  [["trend"], Message("Trend"), () => false],
  [["export"], Message("Take away"), () => false],
];
const POLL_MS = 1000;

const title = element("b", { id: "project", class: "label" });
const steps = element("nav", { id: "steps", "aria-label": Message("Steps") });
const status = element("span", { id: "status", class: "note" });
const undoButton = element(
  "button",
  { id: "undo", class: "button", onclick: () => takeBack() },
  Message("Undo"),
);
/** @type {Screen} */
let screen = {};
let [visit, undoing, unreachable] = [0, false, false];

/** @param {ChangeView} [step] */
async function takeBack(step) {
  if (!project.state || undoing) return;
  undoing = true;
  try {
    await (screen.undo ?? undo)(step);
  } finally {
    undoing = false;
  }
}

function showStatus() {
  for (const part of [title, undoButton, status]) part.hidden = !project.state;
  document.title = project.state ? `${state().name} · gallae` : "gallae";
  if (!project.state) return;
  const [now, step] = [state(), undoable()];
  fill(title, now.name);
  undoButton.disabled = !step;
  undoButton.title = step ? describe(step) : "";
  status.classList.toggle("busy", now.learning.busy);
  if (project.unsaved) fill(status, Message("Saving…"));
  else fill(status, now.learning.busy ? Message("Learning…") : Message("All saved"));
  for (const [at, each] of [...steps.children].entries())
    each.classList.toggle("done", Boolean(STEPS[at][2](now)));
}

/** @returns {Promise<Screen>} */
async function open() {
  const { first, screen: name, place } = address();
  if (!project.id) return name === "columns" ? columnsScreen(place) : homeScreen(!first);
  await query("state");
  return (Object.hasOwn(SCREENS, name) ? SCREENS[name] : filesScreen)(place);
}

/** @param {Error} error @returns {Screen} */
function failure(error) {
  unreachable = error instanceof Refusal && !error.status;
  const why = error instanceof Cancelled ? Message("Cancelled") : Message("This can't be shown");
  const onward = project.state
    ? link("files", "button primary", Message("Back to the project"))
    : element("a", { class: "button primary", href: "#/new" }, Message("Go to the start"));
  return { view: empty(why, error.message, onward) };
}

async function navigate() {
  const { first, screen: name } = address();
  const id = first && first !== "new" ? first : null;
  const turn = ++visit;
  [screen, unreachable] = [{}, false];
  for (const box of document.querySelectorAll("dialog")) box.close();
  if (id !== project.id) Object.assign(project, { id, state: null });
  // The last screen stays in view until the next is ready, but takes no more clicks.
  byId("main").inert = true;
  fill(
    steps,
    id &&
      STEPS.map(([names, text]) => {
        const made = link(names[0], "", text);
        if (names.includes(name)) made.setAttribute("aria-current", "page");
        return made;
      }),
  );
  const opened = await open().catch(failure);
  if (turn !== visit) return;
  screen = opened;
  document.body.dataset.screen = name || "new";
  fill(byId("main"), screen.view).inert = false;
  showStatus();
  scrollTo(0, history.state?.scroll ?? 0);
  byId("main").focus({ preventScroll: true });
  screen.focus?.();
}

async function poll() {
  const lost = document.body.classList.contains("lost");
  // A failure shows as the banner, and needs no message each second.
  if (!document.hidden && (project.id || lost)) {
    const answered = await (project.id ? query("state") : ask("home")).catch(() => null);
    if (answered && unreachable) navigate();
  }
  setTimeout(poll, POLL_MS);
}

document.addEventListener("state", (event) => {
  showStatus();
  const before = /** @type {CustomEvent<ProjectState | null>} */ (event).detail;
  if (before) screen.update?.(before);
});
document.addEventListener("saving", showStatus);
document.addEventListener("undo", (event) => takeBack(/** @type {CustomEvent} */ (event).detail));
document.addEventListener("keydown", (event) => {
  if (document.querySelector("dialog[open]")) return;
  const box = /** @type {HTMLInputElement} */ (event.target);
  const typing = box.matches("textarea, [type=text]:not(.keyed), [type=search]") && box.value;
  if (event.code === "KeyZ" && (event.ctrlKey || event.metaKey) && !event.shiftKey && !typing) {
    event.preventDefault();
    if (!event.repeat) takeBack();
  } else screen.key?.(event);
});
// The second click of a double click would land on whatever the first one put under the pointer.
addEventListener(
  "click",
  (event) => {
    if (
      event.detail < 2 ||
      !(/** @type {Element} */ (event.target).closest("button:not(.repeats)"))
    )
      return;
    event.preventDefault();
    event.stopPropagation();
  },
  { capture: true },
);
addEventListener("dragover", (event) => {
  if (!event.dataTransfer?.types.includes("Files")) return;
  event.preventDefault();
  document.body.classList.add("dragging");
});
addEventListener("dragleave", () => document.body.classList.remove("dragging"));
addEventListener("drop", (event) => {
  document.body.classList.remove("dragging");
  if (!event.dataTransfer?.types.includes("Files")) return;
  event.preventDefault();
  uploadDropped(event.dataTransfer);
});
addEventListener("unhandledrejection", (event) => {
  // Any other kind of error is a fault, and goes to the console too.
  if (event.reason instanceof Refusal || event.reason instanceof Cancelled) event.preventDefault();
  if (!(event.reason instanceof Cancelled)) toast(event.reason.message, { problem: true });
});
addEventListener("beforeunload", (event) => project.unsaved && event.preventDefault());
addEventListener("hashchange", navigate);
history.scrollRestoration = "manual";
addEventListener(
  "scrollend",
  () => byId("main").inert || history.replaceState({ scroll: scrollY }, ""),
);

fill(
  byId("bar"),
  element("a", { class: "brand", href: "#/new", title: Message("All projects") }, [
    ...byId("bar").children[0].children,
  ]),
  title,
  steps,
  status,
  undoButton,
  settingsButton,
  languageButton(),
  quitButton,
);
byId("main").tabIndex = -1;
byId("main").before(
  element(
    "p",
    { id: "lost", role: "alert" },
    Message(
      "gallae has stopped. All that was saved is safe. Start it again, and this page carries on.",
    ),
  ),
);
byId("main").before(topicNotice);
document.body.append(toasts);
navigate();
poll();
