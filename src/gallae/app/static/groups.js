// Groups that gallae found, offered as classes. The project stores them, with every edit.

/** @import { Screen } from "./page.js" */
/** @import { GroupsView, GroupView } from "./responses.js" */
import { go, hashOf, link } from "./address.js";
import { change, classOf, query, saved, state, tab } from "./api.js";
import { consent } from "./assistant.js";
import { finish, toast } from "./dialogs.js";
import { edit } from "./history.js";
import { element, fill, Message } from "./parts.js";
import {
  button,
  changed,
  checkbox,
  empty,
  field,
  heading,
  rowCount,
  textButton,
} from "./widgets.js";

/**
 * Group the unlabelled rows, those of one class, or those that fit none.
 * @param {{ among?: number | "unfitting" | "same", count?: number }} wanted
 */
export async function findGroups(wanted) {
  await saved();
  await finish(Message("Finding groups"), query("groups/find", wanted));
  go("groups");
}

/** @param {GroupView} group */
function groupCard(group) {
  /** @param {object} fields */
  const save = (fields) => change(`groups/${group.id}/edit`, fields);
  const wanted = element("input", {
    type: "checkbox",
    checked: group.wanted,
    "aria-label": Message("Make this a class"),
    onchange: () => save({ wanted: wanted.checked }),
  });
  const name = element("input", {
    type: "text",
    value: group.name,
    maxlength: 200,
    "aria-label": Message("Name"),
    oninput: () => save({ name: name.value }),
  });
  /** @param {[string, string]} proposal */
  function proposalLine([proposed, description]) {
    const use = textButton(Message("Use this name"), () => {
      name.value = proposed;
      name.dispatchEvent(new Event("input"));
    });
    const follow = () => Object.assign(use, { hidden: name.value === proposed });
    name.addEventListener("input", follow);
    return element(
      "p",
      "proposal",
      element("b", "", Message("The language model proposes “{name}”.", { name: proposed })),
      " ",
      element("bdi", "", description),
      " ",
      follow(),
    );
  }

  return element(
    "article",
    "card group",
    element("header", "", wanted, name, element("span", "note", rowCount(group.size))),
    group.proposal && proposalLine(group.proposal),
    element(
      "p",
      "chips",
      group.phrases.map((phrase) => [element("mark", "for1", phrase), " "]),
    ),
    group.examples.map(({ id, text }) =>
      checkbox(
        element("bdi", "", text),
        group.ticked.includes(id),
        (ticked) => save({ [ticked ? "tick" : "untick"]: id }),
        "example",
      ),
    ),
  );
}

/** @returns {Promise<Screen>} */
export async function groupsScreen() {
  const view = element("div", "found");

  /** @param {string} action */
  async function end(action) {
    await edit(`groups/${action}`);
    location.replace(hashOf("classes"));
  }

  async function askForNames() {
    const service = await consent("groups");
    if (!service) return;
    const { warnings } = await finish(Message("Asking for names"), query("llm/names", { service }));
    if (warnings.length) toast(warnings.join(" "), { problem: true });
    await query("state");
    await draw();
  }

  async function acceptNames() {
    await edit("groups/accept");
    await draw();
  }

  /** @returns {Promise<unknown>} */
  async function draw() {
    /** @type {GroupsView} */
    const { groups, parent } = await query("groups");
    if (!groups.length)
      return fill(
        view,
        empty(
          Message("No groups are waiting"),
          "",
          link("classes", "button primary", Message("Decide the classes")),
        ),
      );
    const count = element("input", {
      type: "number",
      min: 2,
      max: 100,
      required: true,
      value: groups.length,
    });
    /** @param {Event} event */
    const onsubmit = async (event) => {
      event.preventDefault();
      await findGroups({ among: "same", count: count.valueAsNumber });
      await draw();
    };
    const own = classOf(parent);
    return fill(
      view,
      heading(
        own
          ? Message("Split “{name}” into narrower classes", own)
          : Message("gallae found {count:,} {count:group|groups}", { count: groups.length }),
        Message(
          "Rename them, and untick those that make no sense. Groups with the same name become one class. Tick the examples that belong, and they become its first labels.",
        ),
        groups.some(({ proposal }) => proposal) &&
          button(Message("Use the proposed names"), acceptNames),
        state().assistance.service &&
          groups.some(({ proposal }) => !proposal) &&
          button(Message("Ask the language model for names"), askForNames),
      ),
      element("div", "groups", groups.map(groupCard)),
      element(
        "footer",
        "",
        element(
          "form",
          { class: "controls", onsubmit },
          field(Message("Number of groups"), count),
          element("button", "button", Message("Group again")),
        ),
        element(
          "div",
          "actions",
          button(Message("Discard the groups"), () => end("discard")),
          button(Message("Add the ticked groups as classes"), () => end("adopt"), "primary"),
        ),
      ),
    );
  }

  await draw();
  return {
    view,
    update(before) {
      // This tab's own edits are on the screen already, and a redraw would take the caret away.
      const latest = state().change;
      const own = latest?.tab === tab && latest.id > (before.change?.id ?? 0);
      const setUp = !before.assistance.service !== !state().assistance.service;
      if (setUp || (changed(before, "change") && !own)) draw();
    },
  };
}
