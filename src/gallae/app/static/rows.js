// Lists of rows whose labels can be changed in place, and the screen that searches them.

/** @import { Picked } from "./finder.js" */
/** @import { Screen } from "./page.js" */
/** @import { Child } from "./parts.js" */
/** @import { ProjectState, RowPage, RowView } from "./responses.js" */
import { go, keepPlace, link } from "./address.js";
import { chance } from "./answer.js";
import { classOf, query, state } from "./api.js";
import { confirmed } from "./dialogs.js";
import { className, noneEntry, pickClass } from "./finder.js";
import { findGroups } from "./groups.js";
import { edit } from "./history.js";
import { element, fill, Message } from "./parts.js";
import { asThemes, takesSeveral, themeChips } from "./themes.js";
import {
  button,
  changed,
  checkbox,
  differs,
  empty,
  heading,
  keepingFocus,
  rowCount,
  rowPlace,
  select,
  tableName,
  textButton,
} from "./widgets.js";

/** @typedef {{ query?: string, show: string, label?: number | null, guess?: number | null, file?: number | null, behind?: string }} Filter */

const PAGE = 50;

/** @param {string} text @param {string} wanted */
function highlighted(text, wanted) {
  const words = wanted
    .trim()
    .split(/\s+/)
    .filter(Boolean)
    .map((word) => word.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&"));
  if (!words.length) return text;
  return text
    .split(new RegExp(`(${words.join("|")})`, "i"))
    .map((piece, at) => (at % 2 ? element("mark", "for3", piece) : piece));
}

/** @param {RowView} row */
const seen = ({ id, version }) => ({ id, version });

/** @param {number[]} ids */
const classNames = (ids) =>
  element("bdi", "", ids.map((id) => classOf(id)?.label).join(", ") || Message("None of these"));

/** @param {RowView} row @param {Filter} filter @param {Child} tick */
function rowLine(row, filter, tick) {
  const several = takesSeveral();
  /** @param {number | null} first @param {number[]} all */
  const named = (first, all) =>
    several ? first && themeChips(all) : [classOf(first)].map((x) => x && className(x))[0];
  const [own, guess] = [named(row.label, row.labels), named(row.guess, row.guessed)];
  const choice = ["review", "unfitting", "mistaken", "doubtful"].includes(filter.show)
    ? "review"
    : "search";
  /** @param {Picked} picked */
  const label = (picked, accepted = false) =>
    edit("labels", { rows: [seen(row)], ...picked, choice, accepted });

  async function choose() {
    if (several) return go("label", { row: row.id, choice });
    const extra = [
      ...noneEntry(),
      ...(own ? [{ picked: { label: null }, text: Message("Take the label away") }] : []),
    ];
    const picked = await pickClass(Message("Label row {number}", row), { extra, adding: true });
    if (picked) await label(picked);
  }

  return element(
    "li",
    { "data-row": row.id },
    tick,
    element(
      "div",
      "words",
      element("p", "", element("bdi", "", highlighted(row.text, filter.query ?? ""))),
      element(
        "p",
        "note label",
        link("label", "", rowPlace(row), { row: row.id, choice }),
        row.skipped && [" · ", Message("Skipped")],
        row.answered && [" · ", Message("Language model:"), " ", classNames(row.answered)],
        row.unclaimed && [
          " · ",
          Message("In the file, author unknown:"),
          " ",
          classNames(row.unclaimed),
        ],
        row.unfamiliar && [" · ", Message("May fit no class")],
      ),
    ),
    element(
      "div",
      "labels",
      guess &&
        (several || row.guess !== row.label) &&
        element(
          "button",
          {
            class: "tag guessed",
            onclick: () => label(several ? asThemes(row.guessed) : { label: row.guess }, true),
            title: Message("Accept gallae's guess"),
          },
          element("small", "", Message("Guess:")),
          " ",
          guess,
          " ",
          state().model?.validated && element("small", "", chance(row.confidence, 0)),
        ),
      element(
        "button",
        { class: own ? "tag own" : "tag", onclick: choose, title: Message("Change the label") },
        own || Message("Add a label"),
      ),
      filter.show === "doubtful" &&
        own &&
        textButton(Message("It's right"), () => edit("confirm", seen(row))),
    ),
  );
}

/**
 * The buttons that label many rows, or clear their labels: the ticked ones, or else all found.
 * @param {RowPage} found @param {Filter} filter @param {Map<number, RowView>} ticked
 */
function bulkButtons(found, filter, ticked) {
  const rows = [...ticked.values()];
  const count = rows.length || found.count;
  const labelled = rows.length ? rows.filter((row) => row.label).length : found.labelled;

  /** @param {Picked} picked @param {boolean} replace */
  async function send(picked, replace) {
    const own = rows.filter((row) => replace || !row.label).map(seen);
    await (rows.length
      ? edit("labels", { rows: own, ...picked, choice: "bulk" })
      : edit("labels/found", { filter, digest: found.digest, replace, ...picked }));
    ticked.clear();
  }

  async function labelMany() {
    let replace = labelled === count;
    const above = replace
      ? element("p", "caution", Message("This replaces {count:,} {count:label|labels}.", { count }))
      : labelled > 0 &&
        checkbox(
          Message("Also replace the {count:,} {count:label|labels} already given", {
            count: labelled,
          }),
          false,
          (checked) => {
            replace = checked;
          },
        );
    const title = Message("Label {count:,} {count:row|rows}", { count: count - labelled || count });
    const picked = await pickClass(title, { extra: noneEntry(), adding: true, above });
    if (picked) await send(picked, replace);
  }

  async function clearMany() {
    const cost = Message("{count:,} {count:row loses its|rows lose their} label.", {
      count: labelled,
    });
    if (
      await confirmed(
        Message("Clear these labels?"),
        [cost, " ", Message("You can undo this.")],
        Message("Clear"),
      )
    )
      await send({ label: null }, true);
  }

  const narrowed = filter.query?.trim() || filter.label || filter.behind || filter.show !== "all";
  if (!rows.length && !narrowed) return null;
  const title = rows.length
    ? Message("Label the {count:,} ticked", { count })
    : labelled > 0 && labelled < count
      ? Message("Label the {count:,} without a label", { count: count - labelled })
      : Message("Label all {count:,}", { count });
  return [
    labelled > 0 && button(Message("Clear labels"), clearMany),
    // One theme given to many rows would say that they mention no other.
    !takesSeveral() && button(title, labelMany, "primary"),
  ];
}

/**
 * The rows that `filter()` describes, a page at a time.
 * @param {() => Filter} filter
 * @param {() => Child} nothing what to show in place of no rows
 * @param {{ bulk?: boolean, start?: number }} [options] `start` is the first row's offset
 */
export function rowList(filter, nothing, { bulk = false, start = 0 } = {}) {
  const view = element("div", "rows");
  /** @type {Map<number, RowView>} */
  const ticked = new Map();
  let [offset, latest, drawn, filtered] = [start, 0, "", ""];

  /** @returns {Promise<void>} */
  async function load(from = offset) {
    const [turn, asked] = [++latest, filter()];
    /** @type {RowPage} */
    const found = await query("rows", { ...asked, offset: from, limit: PAGE });
    if (turn !== latest) return;
    if (from >= found.count && from > 0) return load(Math.max(0, from - PAGE));
    if (filtered !== JSON.stringify(asked)) ticked.clear();
    for (const row of found.rows)
      if (ticked.get(row.id)?.version !== row.version) ticked.delete(row.id);
    const shown = JSON.stringify([found, from, asked, state().classes]);
    [offset, filtered] = [from, JSON.stringify(asked)];
    if (view.isConnected) keepPlace({ from });
    if (shown !== drawn) keepingFocus(view, () => draw(found, asked));
    drawn = shown;
  }

  /** @param {RowPage} found @param {Filter} asked */
  function draw(found, asked) {
    if (!found.count) return fill(view, nothing());
    const actions = element("div", "actions", bulkButtons(found, asked, ticked));
    /** @param {RowView} row */
    function tick(row) {
      const box = element("input", {
        type: "checkbox",
        checked: ticked.has(row.id),
        "aria-label": rowPlace(row),
      });
      box.onchange = () => {
        if (box.checked) ticked.set(row.id, row);
        else ticked.delete(row.id);
        fill(actions, bulkButtons(found, asked, ticked));
      };
      return box;
    }
    /** @param {string} text @param {number} to */
    const turn = (text, to) =>
      Object.assign(
        button(text, () => load(to).then(() => view.scrollIntoView()), "repeats"),
        { disabled: to < 0 || to >= found.count },
      );
    const range = Message("{first:,}–{last:,} of {count:,}", {
      first: offset + 1,
      last: offset + found.rows.length,
      count: found.count,
    });
    return fill(
      view,
      bulk &&
        element(
          "header",
          "",
          element("b", { id: "found", role: "status" }, rowCount(found.count)),
          actions,
        ),
      element(
        "ul",
        "",
        found.rows.map((row) => rowLine(row, asked, bulk && tick(row))),
      ),
      found.count > PAGE &&
        element(
          "footer",
          "",
          turn(Message("Previous"), offset - PAGE),
          element("span", "note", range),
          turn(Message("Next"), offset + PAGE),
        ),
    );
  }

  /** @param {ProjectState} before */
  const update = (before) =>
    changed(before, "change", "model", "files", "classes", "goal") && load();

  return { view, load, update };
}

/** @param {URLSearchParams} place @returns {Promise<Screen>} */
export async function rowsScreen(place) {
  /** @type {[string, string][]} */
  const kinds = [
    ["all", Message("All rows")],
    ["unlabelled", Message("Without a label")],
    ["labelled", Message("With a label")],
    ["recent", Message("Your latest labels")],
    ["partial", Message("Without a narrower class")],
    ["review", Message("Needs review")],
    ["unfitting", Message("May fit no class")],
    ["skipped", Message("Skipped")],
  ];
  if (state().assistance.stored)
    kinds.push(["answered", Message("Answered by the language model")]);
  const filter = {
    query: place.get("query") ?? "",
    show: kinds.find(([kind]) => kind === place.get("show"))?.[0] ?? "all",
    label: Number(place.get("label")) || null,
    file: Number(place.get("file")) || null,
  };
  const nothing = () =>
    empty(Message("No rows found"), Message("Try fewer or shorter words, or widen the filters."));
  const list = rowList(() => ({ ...filter }), nothing, {
    bulk: true,
    start: Number(place.get("from")),
  });
  const hint = Message("Words to look for, or a row's number");
  const words = element("input", {
    id: "query",
    type: "search",
    value: filter.query,
    maxlength: 200,
    placeholder: hint,
    "aria-label": hint,
  });
  const [filters, top] = [element("div", "filters"), element("div", "")];

  /** @param {Partial<typeof filter>} fields */
  function set(fields) {
    Object.assign(filter, fields);
    keepPlace(filter);
    drawTop();
    list.load(0);
  }

  function drawTop() {
    const own = classOf(filter.label);
    const guessed =
      own && ["unlabelled", "review", "unfitting", "skipped", "answered"].includes(filter.show);
    const intro = Message(
      "Find the rows that share a word, and label them at once. It is the quickest way to find examples of a rare class.",
    );
    fill(
      top,
      own
        ? heading(
            guessed
              ? Message("Rows that gallae takes for “{name}”", own)
              : Message("Rows labelled “{name}”", own),
            own.description,
            button(Message("Split this class"), () => findGroups({ among: own.id })),
          )
        : heading(
            Message("Search the rows"),
            intro,
            filter.show === "unfitting" &&
              button(Message("Group the rows that fit no class"), () =>
                findGroups({ among: "unfitting" }),
              ),
          ),
    );
  }

  function drawFilters() {
    const { classes, files } = state();
    if (!classOf(filter.label)) filter.label = null;
    if (!files.some(({ id }) => id === filter.file)) filter.file = null;
    /** @param {string} all @param {(readonly [number, string])[]} each @returns {(readonly [number | null, string])[]} */
    const options = (all, each) => [[null, all], ...each];
    fill(
      filters,
      select(kinds, filter.show, (show) => set({ show }), {
        id: "show",
        "aria-label": Message("Rows"),
      }),
      select(
        options(
          Message("All classes"),
          classes.map(({ id, label }) => [id, label]),
        ),
        filter.label,
        (label) => set({ label }),
        { "aria-label": Message("Class") },
      ),
      files.length > 1 &&
        select(
          options(
            Message("All files"),
            files.map((each) => [each.id, tableName(each)]),
          ),
          filter.file,
          (file) => set({ file }),
          { "aria-label": Message("Files") },
        ),
    );
    drawTop();
  }

  /** @param {ProjectState} before */
  function update(before) {
    const names = (/** @type {ProjectState} */ { classes, files }) => [
      classes.map(({ label }) => label),
      files.length,
    ];
    if (differs(names(before), names(state()))) drawFilters();
    list.update(before);
  }

  words.oninput = () => set({ query: words.value });
  drawFilters();
  await list.load();
  return {
    view: [top, element("div", "card", element("div", "searching", words, filters), list.view)],
    focus: () => words.focus({ preventScroll: true }),
    update,
  };
}
