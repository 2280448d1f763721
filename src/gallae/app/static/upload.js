// Sending the files or the folder that the user chose or dropped.

/** @import { Child } from "./parts.js" */
/** @import { Home, Uploaded } from "./responses.js" */
import { go } from "./address.js";
import { ask, project, Refusal } from "./api.js";
import { dialog, finish } from "./dialogs.js";
import { element, Message } from "./parts.js";
import { button, svg, textButton } from "./widgets.js";

const MOST_FILES = 20_000;

/** @typedef {{ path: string, file: File }} ChosenFile */

/** @param {Uploaded} uploaded */
export function showUploaded({ draft, known }) {
  if (!known) return go("columns", { draft });
  if (!draft) return go("label", {}, known.id);
  const reopen = button(Message("Open that project"), () => go("label", {}, known.id), "primary");
  dialog(
    "",
    element("h2", "", Message("You have worked on this file before")),
    element(
      "p",
      "intro",
      element("b", "label", known.name),
      " · ",
      Message("{labelled:,} of {rows:,} rows labelled", known),
    ),
    element(
      "div",
      "actions",
      button(Message("Start a new project"), () => go("columns", { draft })),
      reopen,
    ),
  );
  reopen.focus();
}

/** @param {ChosenFile[]} chosen */
async function upload(chosen) {
  if (!chosen.length) throw new Refusal(Message("That folder has no files in it."));
  /** @type {Home} */
  const { limit } = await ask("home");
  const size = chosen.reduce((sum, { file }) => sum + file.size, 0);
  if (size > limit || chosen.length > MOST_FILES) {
    throw new Refusal(
      Message(
        "This has {size:,} MB in {count:,} {count:file|files}, and the limit is {limit:,} MB in {most:,} files. Split it.",
        {
          size: Math.ceil(size / 1e6),
          count: chosen.length,
          limit: limit / 1e6,
          most: MOST_FILES,
        },
      ),
    );
  }
  // The body is a line that lists the files, and then their bytes.
  const listing = JSON.stringify(chosen.map(({ path, file }) => [path, file.size]));
  const body = new Blob([listing, "\n", ...chosen.map(({ file }) => file)]);
  const search = new URLSearchParams({ zone: Intl.DateTimeFormat().resolvedOptions().timeZone });
  if (project.id) search.set("project", project.id);
  showUploaded((await finish(Message("Opening the file"), ask(`drafts?${search}`, body))).result);
}

/** @param {FileSystemEntry} entry @param {ChosenFile[]} found */
async function gather(entry, found) {
  if (found.length > MOST_FILES) return;
  if (entry.isFile) {
    const file = await new Promise((...settle) =>
      /** @type {FileSystemFileEntry} */ (entry).file(...settle),
    );
    found.push({ path: entry.fullPath.slice(1), file });
    return;
  }
  // A reader gives a large folder's entries in several batches, and then an empty one.
  const reader = /** @type {FileSystemDirectoryEntry} */ (entry).createReader();
  for (;;) {
    /** @type {FileSystemEntry[]} */
    const batch = await new Promise((...settle) => reader.readEntries(...settle));
    if (!batch.length) return;
    for (const each of batch) await gather(each, found);
  }
}

/** @param {DataTransfer} dropped */
export async function uploadDropped(dropped) {
  // The browser empties the list of items once the event has been handled.
  const items = [...dropped.items].map(
    (item) => /** @type {const} */ ([item.webkitGetAsEntry(), item.getAsFile()]),
  );
  /** @type {ChosenFile[]} */
  const found = [];
  for (const [entry, file] of items) {
    if (entry?.isDirectory) await gather(entry, found);
    else if (file) found.push({ path: file.name, file });
  }
  await upload(found);
}

function chooser(folder = false) {
  const input = element("input", {
    type: "file",
    multiple: true,
    webkitdirectory: folder,
    hidden: true,
  });
  input.onchange = () => {
    const chosen = [...(input.files ?? [])].map((file) => ({
      path: file.webkitRelativePath || file.name,
      file,
    }));
    input.value = "";
    if (chosen.length) upload(chosen);
  };
  return input;
}

/** @param {string} text @param {string} className */
export function chooseButton(text, className) {
  const input = chooser();
  return [input, button(text, () => input.click(), className)];
}

/** @param {string} title @param {string} className @param {Child[]} more */
export function dropZone(title, className, ...more) {
  const folder = chooser(true);
  const sheet =
    "M10 8h28a3 3 0 0 1 3 3v26a3 3 0 0 1-3 3H10a3 3 0 0 1-3-3V11a3 3 0 0 1 3-3zM7 18h34M7 29h34M19 18v22";
  return element(
    "div",
    "drop",
    svg("svg", { viewBox: "0 0 48 48", "aria-hidden": "true" }, svg("path", { d: sheet })),
    element("h2", "", title),
    element(
      "p",
      "note",
      Message(
        "Excel, CSV or JSON, or documents and mail in a folder or a ZIP. The file stays on this computer.",
      ),
    ),
    element("div", "actions", chooseButton(Message("Choose a file"), className), more),
    element(
      "p",
      "",
      folder,
      textButton(Message("Choose a folder of documents"), () => folder.click()),
    ),
  );
}
