// The page that a coder's link opens: one text at a time, the codebook, and their own work.

/** @import { CoderRow, CoderState, CoderUpdate } from "./responses.js" */
import { classOf, project, Refusal, STALE } from "./api.js";
import { dialog, formDialog, toast, toasts } from "./dialogs.js";
import { className } from "./finder.js";
import { labellingPanel } from "./panel.js";
import { byId, element, fill, Message, whole } from "./parts.js";
import { asThemes, takesSeveral } from "./themes.js";
import { button, differs, empty, field, languageButton, meter, textButton } from "./widgets.js";

const [POLL_MS, RETRY_MS] = [2000, 1000];

// Each tab keeps its own secret, so two people can share a browser. A browser's history lists the
// address that replaceState replaced, but not one that redirected.
if (location.hash.length > 1) {
  sessionStorage.setItem("link", location.hash.slice(1));
  location.replace(location.pathname + location.search);
  await new Promise(() => {});
}
addEventListener("hashchange", () => location.reload());
const secret = encodeURIComponent(sessionStorage.getItem("link") ?? "");

/** @type {CoderState} */
let now;
/** @type {CoderRow | null} */
let card = null;
/** @type {CoderRow[]} each row as it was before this page changed it */
const earlier = [];
/** @type {Record<number, string[]>} */
let examples = {};
let [shut, offering] = [false, false];

const [progress, codebook, recent, who] = [
  "card",
  "card codebook",
  "card recent",
  "note label",
].map((name) => element("div", name));

/**
 * Ask until gallae answers, so that a label that is given while it restarts is kept.
 * @param {string} path @param {object} [body] @returns {Promise<any>}
 */
async function ask(path, body) {
  const headers = {
    Authorization: `Bearer ${secret}`,
    "Accept-Language": document.documentElement.lang,
    "Content-Type": "application/json",
  };
  const request = { method: body ? "POST" : "GET", headers, body: JSON.stringify(body) };
  for (;;) {
    const response = await fetch(`api/${path}`, request).catch(() => null);
    // A proxy answers for a gallae that has stopped with a page of its own.
    const answer = await response?.json().catch(() => null);
    document.body.classList.toggle("lost", !answer);
    if (response?.ok && answer) return answer;
    if (response && answer && response.status !== 429) {
      if (response.status === 401 || !now) shutOut(answer.detail);
      throw new Refusal(answer.detail, response.status);
    }
    await new Promise((resolve) => setTimeout(resolve, RETRY_MS));
  }
}

/** @param {CoderState} state */
const choosable = ({ classes, coding }) =>
  classes.filter((each) => (coding === "one" ? each.leaf : each.theme)).map(({ id }) => id);

/** @param {string} why */
function shutOut(why) {
  shut = true;
  for (const box of document.querySelectorAll("dialog")) box.close();
  fill(byId("main"), empty(Message("This can't be shown"), why));
}

/** @param {string} path @param {object} [body] @returns {Promise<CoderRow | null>} */
async function update(path, body) {
  /** @type {CoderUpdate} */
  const answer = await ask(path, body);
  const before = now;
  if (answer.state.tick > (before?.tick ?? 0) || !before) now = answer.state;
  // The parts that this page shares with the owner's read only the classes and the coding.
  Object.assign(project, { state: now });
  if (differs(before?.classes, now.classes)) loadExamples();
  if (before && differs(choosable(before), choosable(now)))
    toast(Message("The owner has changed the classes."), { lasting: true });
  if (differs(before?.recent, now.recent) || differs(before?.classes, now.classes)) drawRecent();
  drawProgress();
  return answer.card;
}

/** @param {() => Promise<CoderRow | null>} step gives the text to show next @returns {Promise<undefined>} */
const alone = (step) =>
  panel.alone(async () => {
    try {
      if (!shut) show(await step());
    } catch (error) {
      if (error instanceof Refusal && error.status === STALE) show(await update("next", {}));
      throw error;
    }
    return undefined;
  });

/** @param {CoderRow} row */
const dealt = ({ id, ticket }) => ({ row: id, ticket });
/** @param {CoderRow} row */
const answerOf = ({ classes }) =>
  classes
    ? classes.map((id) => classOf(id)?.label).join(", ") || Message("No theme")
    : Message("Skipped");

/** @param {{ classes?: object[], skip?: boolean }} given */
const decide = (given) =>
  alone(async () => {
    const shown = card;
    if (!shown) return null;
    const answer = () => answerOf(now.recent.find(({ id }) => id === shown.id) ?? shown);
    const next = await panel.saving(update("label", { ...dealt(shown), ...given }), answer);
    earlier.push(shown);
    return next;
  });

/** Take back this person's latest label, and show its row again. */
const undo = () =>
  alone(async () => {
    const [latest] = now.recent;
    const row = earlier.pop() ?? (latest && { ...latest, classes: null });
    if (!row) return card;
    fill(panel.saved);
    return update("label", {
      ...dealt(row),
      classes: row.classes && asThemes(row.classes).themes,
      stay: true,
    });
  });

function flag() {
  const shown = card;
  if (!shown || panel.isBusy()) return;
  const note = element("input", { type: "text", maxlength: 1000, value: shown.note });
  const hint = Message("Only the owner sees it. Empty it to take the flag away.");
  const box = formDialog(Message("Flag this row"), field(Message("Note"), note, hint), async () => {
    card = await update("flag", { ...dealt(shown), note: note.value });
    draw();
  });
  box.addEventListener("close", panel.focus);
}

const panel = labellingPanel({
  label: ({ label }) => decide({ classes: [{ label }] }),
  confirm: () => takesSeveral() && decide({ classes: panel.ticks().picked.themes }),
  back: undo,
  skip: () => decide({ skip: true }),
  redraw: draw,
  more: [["!", Message("Flag"), flag]],
});

/** @param {CoderRow | null} next */
function show(next) {
  card = next;
  panel.startTicks({ label: 1, labels: (takesSeveral() && card?.classes) || [], guessed: [] });
  // The classes keep the keys that they had when the text appeared, whatever the owner does meanwhile.
  const classes = choosable(now).flatMap((id) => classOf(id) ?? []);
  panel.offer(classes);
  offering = classes.length > 0;
  draw();
}

function draw() {
  if (shut) return;
  if (!card) {
    const later = Message("If more rows come, they will appear here.");
    const done = empty(Message("No rows are left for you"), later, panel.backButton());
    return void fill(panel.stage, element("div", "card", done));
  }
  panel.draw(card, {
    header: [
      element("p", "note", Message("Row {number}", card)),
      card.classes &&
        element("span", "badge", Message("Your label: {name}", { name: answerOf(card) })),
      card.note && element("bdi", "note", "⚑ ", card.note),
    ],
    passage: element("p", "passage", card.text),
    below: takesSeveral() && panel.themeLine(Message("Themes")),
  });
}

function drawProgress() {
  document.title = `${now.project} · gallae`;
  fill(who, element("b", "", now.project), " · ", element("bdi", { id: "person" }, now.name));
  fill(
    progress,
    element("h3", "", Message("Your labels")),
    element("strong", { id: "own-count", class: "figure" }, whole(now.own)),
    element("p", "note", Message("The team has labelled {labelled:,} of {rows:,} rows.", now)),
    meter(now.labelled / now.rows),
  );
}

/** @param {CoderRow} row @param {() => unknown} [first] */
const workLine = (row, first) =>
  element(
    "li",
    "",
    element(
      "button",
      {
        onclick() {
          first?.();
          alone(() => update("row", dealt(row)));
        },
      },
      element("bdi", "", row.text),
      element("b", "", answerOf(row)),
    ),
  );

function drawRecent() {
  recent.hidden = !now.recent.length;
  fill(
    recent,
    element("h3", "", Message("Your work"), textButton(Message("See all"), showWork)),
    element(
      "ul",
      "",
      now.recent.map((row) => workLine(row)),
    ),
  );
}

async function showWork() {
  const list = element("ul", "");
  async function more() {
    /** @type {CoderRow[]} */
    const rows = await ask(`work?offset=${list.children.length}`);
    list.append(...rows.map((row) => workLine(row, () => box.close())));
    further.hidden = !rows.length || list.children.length % 50 > 0;
  }
  const further = button(Message("Show more"), more);
  const close = button(Message("Close"), () => box.close());
  const box = dialog(
    "recent work",
    element("h2", "", Message("Your work")),
    list,
    element("div", "actions", further, close),
  );
  await more();
}

async function loadExamples() {
  drawCodebook();
  examples = await ask("examples");
  drawCodebook();
}

function drawCodebook() {
  const opened = [...codebook.querySelectorAll("details[open]")].map((each) => each.id);
  fill(
    codebook,
    element("h3", "", Message("Codebook")),
    now.classes.map((own) => {
      const words = [className(own), own.description && element("bdi", "note", own.description)];
      const id = `class-${own.id}`;
      return examples[own.id]
        ? element(
            "details",
            { id, open: opened.includes(id) },
            element("summary", "", words),
            examples[own.id].map((text) => element("blockquote", "note", text)),
          )
        : element("div", "", words);
    }),
  );
}

async function poll() {
  if (!document.hidden && !panel.isBusy()) {
    await update("state").catch(() => {});
    if (!card || !offering) await alone(() => update("next", {})).catch(() => {});
  }
  if (!shut) setTimeout(poll, POLL_MS);
}

document.addEventListener("keydown", (event) => {
  if (!now || document.querySelector("dialog[open]")) return;
  const undoing = event.code === "KeyZ" && (event.ctrlKey || event.metaKey) && !event.altKey;
  if (!undoing || !panel.isIdle()) return panel.onKey(event);
  event.preventDefault();
  if (!event.repeat) undo();
});
// The second click of a double click would label the next text.
addEventListener("click", (event) => event.detail > 1 && event.stopPropagation(), true);
addEventListener("unhandledrejection", (event) => {
  if (event.reason instanceof Refusal) event.preventDefault();
  if (!shut) toast(event.reason.message, { problem: true });
});
addEventListener("beforeunload", (event) => panel.isBusy() && card && event.preventDefault());

byId("bar").append(who, languageButton());
const lost = Message("gallae isn't answering. Keep this page open, and it carries on by itself.");
byId("main").before(element("p", { id: "lost", role: "alert" }, lost));
document.body.append(toasts);
document.body.dataset.screen = "coder";
fill(
  byId("main"),
  element("div", "split", panel.stage, element("aside", "stack", progress, codebook, recent)),
);
await alone(() => update("next", {})).catch(() => {});
setTimeout(poll, POLL_MS);
