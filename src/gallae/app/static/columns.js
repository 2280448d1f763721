// An upload's tables, their first rows, and what each column is for.

/** @import { Screen } from "./page.js" */
/** @import { ColumnView, DraftView, Imported, ImportEffects, PartView } from "./responses.js" */
import { hashOf, link } from "./address.js";
import { ask, project, query, state } from "./api.js";
import { finish, toast } from "./dialogs.js";
import { undoButton } from "./history.js";
import { element, fill, Message } from "./parts.js";
import { chooseButton } from "./upload.js";
import {
  button,
  checkbox,
  field,
  headedTable,
  heading,
  keepingFocus,
  rowCount,
  select,
  tableName,
  textButton,
} from "./widgets.js";

/** @type {[ColumnView["role"], string, string?][]} */
const ROLES = [
  ["", Message("Not used")],
  ["text", Message("Text"), Message("What is to be sorted. Several columns are read together.")],
  [
    "label",
    Message("Label"),
    Message("The class of each row, blank or not. Choose several columns for levels."),
  ],
  ["time", Message("Date"), Message("For the trend of each class over time.")],
  [
    "use",
    Message("Extra clue"),
    Message("A channel, a product or an amount that helps to tell the class."),
  ],
];
const FIRST = ["text", "label", "time", "use", ""];
const NAMED_CLASSES = 8;

/** @typedef {[string | null, string][]} Options */
/** @type {Options} */
const ENCODINGS = [
  [null, Message("Automatic")],
  ["utf-8", "UTF-8"],
  ["cp949", "CP949"],
  ["utf-16", "UTF-16"],
  ["cp1252", "CP1252"],
];
/** @type {Options} */
const SEPARATORS = [
  [null, Message("Automatic")],
  [",", ","],
  [";", ";"],
  ["|", "|"],
  ["\t", Message("Tab")],
];

/** @param {ImportEffects} effects */
function sentences({
  added,
  labelled,
  matched,
  updated,
  outdated,
  dropped,
  disputed,
  new_classes,
}) {
  const names =
    new_classes.slice(0, NAMED_CLASSES).join(", ") +
    (new_classes.length > NAMED_CLASSES ? ", …" : "");
  return [
    matched &&
      Message(
        "{matched:,} {matched:row is|rows are} in the project already, and this file changes {updated:,} of their labels.",
        { matched, updated },
      ),
    outdated &&
      Message(
        "{count:,} {count:row was|rows were} relabelled here since, and {count:keeps|keep} the newer label.",
        { count: outdated },
      ),
    added && matched && Message("The other rows are new."),
    added &&
      Message("{rows:,} {rows:row|rows}, of which {labelled:,} {labelled:has|have} a label.", {
        rows: added,
        labelled,
      }),
    disputed &&
      Message(
        "The coders differ on {count:,} {count:row|rows}, which {count:has|have} no label until you settle {count:it|them} on the Team screen.",
        { count: disputed },
      ),
    dropped &&
      Message(
        "{count:,} {count:label names|labels name} a class that you deleted, and {count:is|are} left out.",
        { count: dropped },
      ),
    names &&
      (project.id
        ? Message("{count:,} new {count:class|classes}: {names}", {
            count: new_classes.length,
            names,
          })
        : Message("They are in {count:,} {count:class|classes}.", { count: new_classes.length })),
  ]
    .filter(Boolean)
    .join(" ");
}

/** @param {URLSearchParams} place @returns {Promise<Screen>} */
export async function columnsScreen(place) {
  const draft = `drafts/${encodeURIComponent(place.get("draft") ?? "")}`;
  const [top, grid, bottom] = [element("div", ""), element("div", ""), element("div", "")];
  /** @param {object} choices @returns {Promise<DraftView>} */
  const look = async (choices) =>
    (await finish(Message("Reading the file"), ask(`${draft}/preview`, choices))).result;
  let seen = await look({});
  /** @type {Promise<unknown>} */
  let looking = Promise.resolve();
  let waiting = 0;

  /** Choices are sent in order. The table is left alone if only a role has changed. @param {object} choices */
  function choose(choices, redrawing = true) {
    waiting += 1;
    const sent = looking
      .then(() => look(choices))
      .finally(() => {
        waiting -= 1;
      });
    looking = sent.catch(() => {});
    return sent.then((answer) => {
      seen = answer;
      if (redrawing) keepingFocus(grid, drawGrid);
      if (!waiting) keepingFocus(top, drawRest);
    });
  }

  async function accept() {
    await looking;
    /** @type {Imported} */
    const done = (await finish(Message("Adding the rows"), ask(`${draft}/accept`, {}))).result;
    const step = project.id && (await query("state")).state.own_change;
    const said = sentences(done.effects);
    if (project.id && said) toast(said, { lasting: true, action: step && undoButton(step) });
    // Back would otherwise lead to an upload that is gone.
    location.replace(hashOf(done.screen, {}, done.project));
  }

  function drawGrid() {
    // The chosen columns come first, where they are in view however wide the sheet is.
    const rank = (/** @type {ColumnView} */ { name, role }) =>
      FIRST.indexOf(seen.candidates.includes(name) ? "label" : role);
    const columns = seen.columns.toSorted((a, b) => rank(a) - rank(b));
    const roles = Object.fromEntries(columns.map(({ name, role }) => [name, role]));
    const parts = columns.map(({ name, role, cells }) => {
      /** @param {ColumnView["role"]} own */
      const tint = (own) => {
        for (const cell of [head, ...body]) cell.className = own ? `text is-${own}` : "text";
      };
      const menu = select(
        ROLES.map(([value, title]) => [value, title]),
        role,
        (own) => {
          roles[name] = own;
          tint(own);
          choose({ roles }, false);
        },
        { "aria-label": name },
      );
      const head = element("th", "", element("b", "label", name), menu);
      const body = cells.map((text) => element("td", "", element("bdi", "", text)));
      tint(role);
      return { head, body };
    });
    const rows = parts[0]?.body.map((_, at) =>
      element(
        "tr",
        "",
        parts.map(({ body }) => body[at]),
      ),
    );
    const table = headedTable(
      parts.map(({ head }) => head),
      rows,
    );
    fill(grid, parts.length > 0 && element("div", "card sheet wide", table));
  }

  /** @param {PartView} part @param {number} at */
  const partLine = (part, at) =>
    element(
      "div",
      at === seen.shown ? "part shown" : "part",
      checkbox(
        element(
          "b",
          "label",
          seen.parts.every(({ name }) => name === part.name) ? part.sheet : tableName(part),
        ),
        part.included,
        (included) => choose({ include: { [at]: included } }, false),
      ),
      element(
        "span",
        "note",
        part.problem ? part.included && Message("Needs a look") : rowCount(part.rows),
      ),
      at !== seen.shown && textButton(Message("Show"), () => choose({ shown: at })),
    );

  function question() {
    /** @param {string | null} label */
    const answer = (label) =>
      choose({
        roles: Object.fromEntries(
          seen.columns.map(({ name, role }) => [name, name === label ? "label" : role]),
        ),
      });
    return element(
      "div",
      { id: "question", class: "caution" },
      element(
        "p",
        "",
        element("b", "", Message("Which column holds the classes that the rows are sorted into?")),
      ),
      element(
        "div",
        "actions",
        seen.candidates.map((name) => button(name, () => answer(name))),
        button(Message("None. The rows have no labels yet."), () => answer(null)),
      ),
    );
  }

  function settings() {
    /** @param {"encoding" | "separator" | "date_order"} name @param {string} title @param {Options} options */
    const setting = (name, title, options) =>
      field(
        title,
        select(options, seen[name], (value) => choose({ [name]: value }, name !== "date_order"), {
          id: name,
        }),
      );
    const orders = Object.entries(seen.date_orders);
    return element(
      "div",
      "controls reading",
      orders.length > 0 &&
        setting("date_order", Message("That date means"), [[null, "?"], ...orders]),
      seen.is_plain_text && [
        setting("encoding", Message("Encoding"), ENCODINGS),
        setting("separator", Message("Column separator"), SEPARATORS),
      ],
      (seen.as_new || Boolean(seen.effects?.matched)) &&
        checkbox(Message("Add all its rows as new ones instead"), seen.as_new, (as_new) =>
          choose({ as_new }, false),
        ),
    );
  }

  function drawRest() {
    const { parts, effects, problem, candidates } = seen;
    const readable = seen.columns.length > 0 || parts.length > 1;
    const proceed = Object.assign(button(Message("Continue"), accept, "primary"), {
      id: "continue",
      disabled: !effects,
    });
    const into = project.id
      ? Message("Into the project “{name}”", state())
      : Message("A new project");
    fill(
      top,
      element("p", "eyebrow label", tableName(parts[seen.shown]), !seen.rereading && [" → ", into]),
      heading(
        readable ? Message("Are these the right columns?") : Message("This file can't be read yet"),
        effects && (sentences(effects) || Message("This changes nothing.")),
        project.id && link("files", "button", Message("Cancel")),
        (!project.id || !readable) &&
          chooseButton(Message("Choose another file"), readable ? "" : "primary"),
        readable && proceed,
      ),
      parts.length > 1 && element("div", "parts", parts.map(partLine)),
      candidates.length > 0 && question(),
      problem &&
        (!candidates.length || parts[seen.shown].problem) &&
        element(
          "div",
          { class: "caution", role: "alert" },
          element("p", "", problem),
          !readable &&
            seen.is_plain_text &&
            element(
              "p",
              "",
              element(
                "b",
                "",
                Message(
                  "Try other settings below, or save it from Excel as XLSX or CSV and choose it again.",
                ),
              ),
            ),
        ),
      seen.cautions.map((text) => element("p", "caution", text)),
      settings(),
    );
    fill(
      bottom,
      seen.columns.length > 0 &&
        element(
          "dl",
          "roles",
          ROLES.slice(1).map(([, title, meaning]) =>
            element("div", "", element("dt", "", title), element("dd", "note", meaning)),
          ),
        ),
      seen.notes.length > 0 &&
        element(
          "div",
          "below note",
          element("b", "", Message("How the file was read")),
          seen.notes.map((note) => element("p", "", note)),
        ),
    );
  }

  drawGrid();
  drawRest();
  return { view: [top, grid, bottom], focus: () => document.getElementById("continue")?.focus() };
}
