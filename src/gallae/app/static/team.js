// The owner's view of a team: who is invited, how far they agree, and the rows to settle.

import { go } from "./address.js";
/** @import { Picked } from "./finder.js" */
/** @import { Screen } from "./page.js" */
/** @import { AgreementView, CaseView, Invitation, PersonView, TeamView } from "./responses.js" */
import { change, classOf, query, state } from "./api.js";
import { confirmed, dialog, download } from "./dialogs.js";
import { pickClass } from "./finder.js";
import { edit, undo } from "./history.js";
import { element, fill, Message, percent, whole } from "./parts.js";
import { asThemes, takesSeveral } from "./themes.js";
import {
  button,
  differs,
  headedTable,
  heading,
  keepingFocus,
  key,
  meter,
  rowCount,
  rowPlace,
  select,
  textButton,
} from "./widgets.js";

const REFRESH_MS = 2500;
const OVERLAPS = [0, 0.05, 0.1, 0.2, 0.3, 0.5, 1];

/** @param {number[]} classes @returns {Picked} */
const asPicked = (classes) => (takesSeveral() ? asThemes(classes) : { label: classes[0] });

/** @param {Invitation} invitation */
function showLink({ name, link }) {
  const box = element("input", { id: "link", type: "text", readonly: true, value: link });
  const copy = button(
    Message("Copy the link"),
    async () => {
      await navigator.clipboard.writeText(link);
      fill(copy, Message("Copied"));
    },
    "primary",
  );
  const shown = dialog(
    "invitation",
    element("h2", "", Message("The link for {name}", { name })),
    element(
      "p",
      "intro",
      Message(
        "Send it to this person alone, since whoever has it labels under their name. It is shown only this once.",
      ),
    ),
    box,
    element(
      "div",
      "actions",
      button(Message("Close"), () => shown.close()),
      copy,
    ),
  );
  box.select();
}

/** @param {"codebook" | "agreement"} kind @param {string} title */
const exportButton = (kind, title) => button(title, () => download(`team/exports/${kind}`, {}));

/** @param {AgreementView | null} found */
function agreementCard(found) {
  const title = element("h3", "", Message("Agreement between coders"));
  if (!found)
    return [
      title,
      element("p", "note", Message("This appears once two people have labelled the same rows.")),
    ];
  const alpha = found.alpha === null ? "" : ` α ${found.alpha.toFixed(2)}`;
  return [
    title,
    element("p", { id: "agreement" }, element("strong", "figure", percent(found.share)), alpha),
    element("p", "note", found.words.join(" ")),
    found.confusions.length > 0 && element("h3", "below", Message("Classes that get confused")),
    found.confusions.map(([[one, other], rows]) =>
      element(
        "p",
        "line",
        element("span", "", element("bdi", "", one), " ↔ ", element("bdi", "", other)),
        element("span", "note", rowCount(rows)),
      ),
    ),
    element("div", "actions below", exportButton("agreement", Message("Download the report"))),
  ];
}

/** @returns {Promise<Screen>} */
export async function teamScreen() {
  /** @type {TeamView} */
  let team = await query("team");
  /** @type {CaseView | undefined} */
  let shown = team.cases[0];
  let [asked, busy] = [Date.now(), false];
  const [settling, people, agreement] = ["settling", "people", "agreed"].map((id) =>
    element("div", { id, class: "card" }),
  );

  /** The row on show stays while it is open, since a key must settle the row that was read. */
  async function refresh(wanted = shown?.id, moving = false) {
    const [before, turn] = [team, Date.now()];
    asked = turn;
    const fresh = await query("team");
    if (asked !== turn) return;
    team = fresh;
    const same = team.cases.find(({ id }) => id === wanted);
    if (moving || !shown)
      shown = same ?? team.cases.find(({ id }) => id > (wanted ?? 0)) ?? team.cases[0];
    else shown = same ?? shown;
    if (moving || differs(before, team)) draw();
  }

  /** @param {() => Promise<number | undefined>} step gives the row to show next, if it is open */
  async function alone(step) {
    if (busy) return;
    busy = true;
    try {
      await refresh(await step(), true);
    } finally {
      busy = false;
    }
  }

  /** @param {Picked | undefined} picked */
  const settle = (picked, row = shown?.id) =>
    picked && row && alone(() => edit("team/settle", { row, ...picked }).then(() => row));
  const other = async (row = shown?.id) =>
    takesSeveral()
      ? go("label", { row, choice: "review" })
      : settle(await pickClass(Message("Settle this row"), { adding: true }), row);
  const later = () =>
    alone(async () => team.cases.find(({ id }) => id > (shown?.id ?? 0))?.id ?? 0);
  /** @type {Screen["undo"]} */
  const takeBack = (step) => alone(async () => (await undo(step))?.change?.row ?? shown?.id);

  /** Each answer that was given to the row on show, with those who gave it. */
  function answers() {
    const votes = Object.entries(shown?.votes ?? {});
    return [...new Map(votes.map(([, classes]) => [`${classes}`, classes]))].map(
      ([same, classes]) => ({
        classes,
        names: votes.filter(([, own]) => `${own}` === same).map(([name]) => name),
      }),
    );
  }

  function settlingCard() {
    const counts = Message("In dispute: {disputed:,} · Flagged: {flagged:,}", team);
    const title = element("h3", "", Message("Rows to settle"), element("small", "", counts));
    settling.dataset.row = `${shown?.id ?? ""}`;
    if (!shown)
      return [
        title,
        element(
          "p",
          "note",
          Message("Rows on which coders differ, and rows that they flag, appear here."),
        ),
      ];
    const notes = Object.entries(shown.notes);
    return [
      title,
      element("p", "note", rowPlace(shown)),
      element("p", "passage", shown.text),
      notes.map(([name, note]) =>
        element("p", "caution", "⚑ ", element("b", "label", name), " ", element("bdi", "", note)),
      ),
      element(
        "div",
        "choices",
        answers().map(({ classes, names }, at) =>
          element(
            "button",
            { type: "button", onclick: () => settle(asPicked(classes)) },
            at < 9 && key(`${at + 1}`),
            element(
              "bdi",
              "",
              classes.map((id) => classOf(id)?.label).join(", ") || Message("No theme"),
            ),
            element("bdi", "note", names.join(", ")),
          ),
        ),
      ),
      element(
        "div",
        "actions below",
        button([Message("Another class"), key("0")], other),
        notes.length > 0 && button([Message("Clear the flag"), key("Del")], () => settle({})),
        button([Message("Later"), key("→")], later),
      ),
    ];
  }

  /** @param {string} name */
  async function invite(name) {
    const known = team.people.find((each) => each.name.toLowerCase() === name.toLowerCase());
    const cost = Message("Their present link stops working. Their labels stay.");
    const title = Message("Give {name} a new link?", { name });
    if (known?.linked && !(await confirmed(title, cost, Message("New link")))) return;
    const invitation = await query("team/invite", { name });
    await refresh();
    showLink(invitation);
  }

  /** @param {PersonView} person */
  async function revoke({ name }) {
    const cost = Message("Their present link stops working. Their labels stay.");
    if (await confirmed(Message("Revoke the link of {name}?", { name }), cost, Message("Revoke")))
      await alone(() => change("team/revoke", { name }).then(() => shown?.id));
  }

  /** @param {PersonView} person */
  async function withdraw({ name, labelled }) {
    const cost = Message(
      "Their {count:,} {count:label goes|labels go}, and those rows are dealt again. Rows that you settled keep your label.",
      { count: labelled },
    );
    if (
      await confirmed(
        Message("Withdraw the labels of {name}?", { name }),
        cost,
        Message("Withdraw"),
      )
    )
      await alone(() => edit("team/withdraw", { name }).then(() => shown?.id));
  }

  /** @param {PersonView} person */
  const personLine = (person) =>
    element(
      "tr",
      "",
      element(
        "th",
        "label",
        person.name,
        !person.linked && [" ", element("span", "badge review", Message("No link"))],
      ),
      element("td", "", whole(person.labelled)),
      element("td", "", whole(person.skipped)),
      element("td", "", person.agreement === null ? "–" : percent(person.agreement, 0)),
      element(
        "td",
        "",
        team.origin && textButton(Message("New link"), () => invite(person.name)),
        person.linked && textButton(Message("Revoke"), () => revoke(person)),
        person.labelled > 0 && textButton(Message("Withdraw"), () => withdraw(person)),
      ),
    );

  function peopleCard() {
    const { labelled, rows } = state();
    const titles = [
      Message("Name"),
      Message("Labelled"),
      Message("Skipped"),
      Message("Agreement"),
      "",
    ];
    return [
      element("h3", "", Message("People")),
      element(
        "p",
        "line",
        Message("The team has labelled {labelled:,} of {rows:,} rows.", {
          labelled: labelled + team.disputed,
          rows,
        }),
        meter((labelled + team.disputed) / rows),
      ),
      team.people.length > 0 &&
        element(
          "div",
          "wide",
          headedTable(
            titles.map((x) => element("th", "", x)),
            team.people.map(personLine),
          ),
        ),
    ];
  }

  const listing = element("div", "");
  function draw() {
    keepingFocus(settling, () => fill(settling, settlingCard()));
    keepingFocus(listing, () => fill(listing, peopleCard()));
    keepingFocus(agreement, () => fill(agreement, agreementCard(team.agreement)));
  }

  const hint = Message("A person's name");
  const name = element("input", {
    id: "invited",
    type: "text",
    maxlength: 60,
    required: true,
    placeholder: hint,
    "aria-label": hint,
  });
  /** @param {Event} event */
  async function onsubmit(event) {
    event.preventDefault();
    await invite(name.value.trim());
    name.value = "";
  }
  const shares = [...new Set([...OVERLAPS, team.overlap])].map(
    (share) => /** @type {const} */ ([share, percent(share, 0)]),
  );
  fill(
    people,
    listing,
    team.origin
      ? element(
          "form",
          { class: "adding below", onsubmit },
          name,
          element("button", "button primary", Message("Invite")),
        )
      : element(
          "details",
          "caution",
          element("summary", "", Message("Only you can reach this workbench. How to share it")),
          Message("To invite people, start gallae in a terminal with this command:"),
          " ",
          element("code", "", "gallae app --share"),
        ),
    element(
      "label",
      "picker below",
      Message("Rows that go to two people"),
      select(shares, team.overlap, (share) => change("team/overlap", { share }), { id: "overlap" }),
    ),
  );

  /** @param {KeyboardEvent} event */
  function onKey(event) {
    const typing = /** @type {Element} */ (event.target).matches("input, select");
    if (typing || event.ctrlKey || event.metaKey || event.altKey || event.repeat) return;
    const answer = answers()[Number(event.key) - 1];
    /** @type {Record<string, () => unknown>} */
    const actions = {
      0: () => shown && other(),
      ArrowRight: later,
      ArrowLeft: () => takeBack?.(),
      Delete: () => settle({}),
    };
    if (!answer && !Object.hasOwn(actions, event.key)) return;
    event.preventDefault();
    if (answer) settle(asPicked(answer.classes));
    else actions[event.key]();
  }

  draw();
  const intro = Message(
    "Each person labels from a link of their own, and sees neither the others' labels nor gallae's guesses.",
  );
  return {
    view: [
      heading(Message("Team"), intro, exportButton("codebook", Message("Download the codebook"))),
      element("div", "split team", element("div", "stack", settling, people), agreement),
    ],
    update: () => !busy && Date.now() - asked > REFRESH_MS && refresh().catch(() => {}),
    undo: takeBack,
    key: onKey,
  };
}
