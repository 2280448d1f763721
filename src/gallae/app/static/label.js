// The owner's labelling screen: the text that is dealt, gallae's guess, and the progress.

/** @import { Picked } from "./finder.js" */
/** @import { Screen } from "./page.js" */
/** @import { Card, ChangeView, ProjectState } from "./responses.js" */
import { keepPlace, link } from "./address.js";
import { chance, legend, passage } from "./answer.js";
import { change, classOf, query, Refusal, STALE, state } from "./api.js";
import { assistanceCard } from "./assistant.js";
import { className, noneEntry } from "./finder.js";
import { describe, edit, undo } from "./history.js";
import { labellingPanel } from "./panel.js";
import { element, fill, Message } from "./parts.js";
import { nextStep, progressCards } from "./progress.js";
import { takesSeveral, themesOf } from "./themes.js";
import { button, changed, differs, empty, keepingFocus, key, rowPlace } from "./widgets.js";

/** @param {ProjectState} now */
const outline = ({ classes, coding }) => [coding, classes.map(({ id, label }) => [id, label])];

/** A confidence means nothing until labels have checked the model. @param {number} confidence */
const sureness = (confidence) =>
  state().model?.validated
    ? Message("{share} sure", { share: chance(confidence, 0) })
    : Message("an early guess");

/**
 * The address may name a `row` to show first, and ask to `deal` only rows drawn at random.
 * @param {URLSearchParams} place
 * @returns {Promise<Screen>}
 */
export async function labelScreen(place) {
  const deal = place.get("deal") === "sample" ? "sample" : "suggestion";
  /** @param {object} [wanted] @returns {Promise<Card | null>} */
  const fetchCard = async (wanted) => (await query("card", { deal, ...wanted })).card;
  let card = await fetchCard({
    row: Number(place.get("row")) || null,
    choice: place.get("choice") ?? "search",
  });
  const side = element("aside", "stack");
  const guess = () => card?.guesses.find(({ id }) => classOf(id));

  /** @param {string} path @param {(shown: Card) => object} body */
  const decide = (path, body) =>
    panel.alone(async () => {
      if (!card) return;
      const sent = change(path, { ...body(card), choice: card.choice, deal });
      const answer = await panel
        .saving(sent, (made) => made.change && describe(made.change))
        .catch(async (error) => {
          if (error instanceof Refusal && error.status === STALE) show(await fetchCard());
          throw error;
        });
      show(answer.card);
      return answer.change;
    });

  /** @param {Picked} picked @returns {Promise<ChangeView | null | undefined>} */
  const label = (picked, accepted = false) =>
    decide("labels", ({ id, version }) => ({ rows: [{ id, version }], ...picked, accepted }));
  /** @returns {unknown} */
  const accept = () =>
    takesSeveral()
      ? label(panel.ticks().picked, Boolean(guess()) && !panel.ticks().touched)
      : guess() && !card?.label && label({ label: guess()?.id }, true);

  /** Show the row of a change that was undone or, if it had none, the same. @param {ChangeView} undone */
  async function showUndone({ kind, row, choice }) {
    const own = { row, choice: choice ?? "search" };
    show(
      await fetchCard(
        ["label", "skip"].includes(kind) ? own : { row: card?.id, choice: card?.choice },
      ),
    );
  }

  /** @param {ChangeView | null} [step] @returns {Promise<unknown>} */
  const takeBack = (step) =>
    panel.alone(async () => {
      const undone = (await undo(step))?.change;
      if (!undone) return;
      fill(panel.saved);
      await showUndone(undone);
    });

  /** @param {ChangeView[]} steps the latest first @returns {Promise<void>} */
  const retract = (steps) =>
    panel.inTurn(async () => {
      await Promise.all(steps.map(({ id }) => change("undo", { change: id })));
      const said = Message(
        "Took back {count:,} {count:label|labels}, since you went on to type a name.",
        { count: steps.length },
      );
      fill(panel.saved, said);
      await showUndone(steps[steps.length - 1]);
    });

  const panel = labellingPanel({
    label,
    confirm: accept,
    back: () => takeBack(state().own_label),
    skip: () => decide("skip", ({ id }) => ({ row: id })),
    redraw: () => show(card),
    mark: ({ id }) =>
      id === guess()?.id && element("i", { class: "likely", title: Message("gallae's guess") }),
    adding: {
      extra: () => (takesSeveral() ? [] : noneEntry()),
      async addTheme(name) {
        await change("classes/add", { names: [name] });
        return Math.max(...state().classes.flatMap(({ id, theme }) => (theme ? id : [])));
      },
      retract,
    },
  });

  // Up to ten classes keep their keys, for the fingers to learn. Of more, the likeliest get them.
  function offered() {
    const leaves = state().classes.filter((each) => (takesSeveral() ? each.theme : each.leaf));
    const ids = [...(card?.labels ?? []), ...(card?.guesses ?? []).map(({ id }) => id)];
    return [...new Set([...(leaves.length > 10 ? themesOf(ids) : []), ...leaves])];
  }

  /** @param {Card} shown */
  function guessLine({ choice, label: given, unfamiliar }) {
    /** @param {string} text */
    const remark = (text) => element("div", "guess none", element("p", "note", text));
    const [own, likely] = [classOf(given), guess()];
    const guessed = classOf(likely?.id);
    if (own)
      return element(
        "div",
        "guess none",
        element(
          "p",
          "",
          element("span", "note", Message("Its label")),
          element("b", { id: "own" }, className(own)),
        ),
      );
    if (choice === "sample")
      return remark(
        Message(
          "This row was drawn at random, to measure the model. Its guess is hidden, so that it can't sway you.",
        ),
      );
    if (!likely || !guessed)
      return remark(
        state().model || state().learning.busy
          ? Message("gallae has no guess for this one yet.")
          : Message("gallae starts guessing after the first few labels."),
      );
    return element(
      "div",
      "guess",
      element(
        "p",
        "",
        element("span", "note", Message("gallae's guess")),
        element("b", { id: "guess" }, className(guessed)),
        unfamiliar
          ? element("span", "badge review", Message("May fit no class"))
          : element("span", "note", sureness(likely.confidence)),
      ),
      button([Message("Accept"), key("Enter")], accept, "primary"),
    );
  }

  /** @param {Card} shown */
  function themeLine({ choice, label: given, confidence }) {
    const { touched } = panel.ticks();
    const guessed = Boolean(guess()) && !touched;
    const title = guessed
      ? [Message("gallae's guess"), " · ", sureness(confidence)]
      : given && !touched
        ? Message("Its label")
        : choice === "sample"
          ? Message("Drawn at random, so no guess is shown")
          : Message("Themes");
    return panel.themeLine(title, guessed);
  }

  function finished() {
    const { skipped, disputed } = state();
    const bringBack = async () => {
      await edit("unskip");
      show(await fetchCard());
    };
    const [advice, onward] = nextStep();
    const title = skipped
      ? Message("Only skipped rows are left")
      : disputed
        ? Message("Only rows in dispute are left")
        : Message("Every row has a label");
    return element(
      "div",
      "card",
      empty(
        title,
        advice,
        skipped > 0 && button(Message("Bring back the skipped rows"), bringBack),
        disputed > 0 && link("team", "button", Message("Rows to settle")),
        onward,
      ),
    );
  }

  /** @param {Card | null} next */
  function show(next) {
    if (next !== card) panel.startTicks(next);
    card = next;
    if (!panel.stage.isConnected && panel.stage.firstChild) return;
    keepPlace({ row: card?.id, choice: card?.choice });
    if (!card) return void fill(panel.stage, finished());
    panel.offer(offered());
    panel.draw(card, {
      header: [
        element("p", "note label", [rowPlace(card), ...card.clues].join(" · ")),
        card.parts.length > 0 && legend(),
      ],
      passage: passage(card.text, card.parts),
      below: takesSeveral() ? themeLine(card) : guessLine(card),
    });
  }

  const drawSide = () =>
    keepingFocus(side, () => fill(side, progressCards(deal, assistanceCard(true))));

  /** @param {ProjectState} before */
  async function update(before) {
    if (changed(before, "labelled", "model", "learning", "classes", "recent", "assistance"))
      drawSide();
    if (panel.isBusy()) return;
    if (differs(outline(before), outline(state()))) show(card);
    // A guess that is on show never changes, or Enter could accept one that nobody has seen.
    const shown = card;
    const unguessed =
      shown && shown.choice !== "sample" && !shown.label && !guess() && changed(before, "model");
    // With themes, Enter confirms an empty row too, so no guess may appear in it.
    if (
      (unguessed && !takesSeveral()) ||
      (!shown && changed(before, "files", "skipped", "model"))
    ) {
      const next = await fetchCard({ row: shown?.id, choice: shown?.choice });
      if (card === shown && panel.isIdle()) show(next);
    }
  }

  // After a click beside the text, Enter must accept the guess, and not press that button again.
  side.addEventListener("click", (event) => event.detail && panel.focus());
  panel.startTicks(card);
  show(card);
  drawSide();
  const sampling =
    deal === "sample" &&
    element(
      "p",
      "caution sampling",
      Message("You are labelling rows drawn at random."),
      " ",
      link("label", "link", Message("Go back to the suggestions")),
    );
  return {
    view: [sampling, element("div", "split", panel.stage, side)],
    focus: panel.focus,
    update,
    undo: takeBack,
    key: panel.onKey,
  };
}
