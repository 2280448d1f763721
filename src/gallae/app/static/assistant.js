// The language model: its settings, the consent before texts are sent, and how much it has helped.

/** @import { AssistanceView, LlmPlan, LlmService, LlmSettings } from "./responses.js" */
import { link } from "./address.js";
import { ask, change, project, query, saved, state } from "./api.js";
import { confirmed, formDialog, toast } from "./dialogs.js";
import { edit } from "./history.js";
import { element, Message, percent } from "./parts.js";
import { button, field, textButton } from "./widgets.js";

const [USUAL_ROWS, MOST_ROWS] = [500, 20_000];

async function openSettings() {
  /** @type {LlmSettings} */
  const { service } = await ask("llm");
  /** @param {string} id @param {object} settings */
  const box = (id, settings) =>
    element("input", { id, type: "text", required: true, autocomplete: "off", ...settings });
  const url = box("llm-url", { value: service?.url, placeholder: "http://localhost:11434/v1" });
  const name = box("llm-name", { value: service?.name, maxlength: 200 });
  const rows = box("llm-rows", {
    type: "number",
    min: 1,
    max: MOST_ROWS,
    value: service?.rows ?? USUAL_ROWS,
  });
  const key = box("llm-key", { type: "password", required: false, autocomplete: "new-password" });

  /** @param {string} path @param {object} body @param {string} said */
  async function save(path, body, said) {
    await ask(path, body);
    if (project.id) await query("state");
    form.close();
    toast(said);
  }

  const form = formDialog(
    Message("Settings"),
    [
      element("h3", "", Message("Language model")),
      element(
        "p",
        "note",
        Message(
          "gallae can ask a language model about a few rows, and learn from its answers. Nothing is sent until you ask, and gallae says first what goes where.",
        ),
      ),
      field(
        Message("Address"),
        url,
        Message("Ollama, llama.cpp, vLLM or any service that works like OpenAI's."),
      ),
      field(Message("The model's name"), name),
      field(Message("Rows to ask about, at most"), rows),
      field(
        Message("Key, if it needs one"),
        key,
        Message(
          "It is kept in the system's key store, and in no file. Leave it blank to keep the one that is there.",
        ),
      ),
      service &&
        element(
          "p",
          "",
          textButton(Message("Turn it off and forget the key"), () =>
            save("llm/off", {}, Message("The language model is off.")),
          ),
        ),
    ],
    () =>
      save(
        "llm",
        { url: url.value, name: name.value, rows: rows.valueAsNumber, key: key.value },
        Message("Saved. You can ask it while you label, under Check, and for the names of groups."),
      ),
  );
}

export const settingsButton = element(
  "button",
  { id: "settings", class: "note", onclick: openSettings },
  Message("Settings"),
);

/**
 * Say what would be sent where. The result is the language model, if the user agrees.
 * @param {"rows" | "groups"} about @returns {Promise<LlmService | null>}
 */
export async function consent(about) {
  await saved();
  const { service } = state().assistance;
  /** @type {LlmPlan} */
  const { sentences } = await query(`llm/plan/${about}`, { service });
  const title = Message("Send texts to the language model?");
  const agreed = await confirmed(title, sentences.join(" "), Message("Send"), "primary");
  return agreed ? service : null;
}

async function askAboutRows() {
  const service = await consent("rows");
  if (service) await change("llm/ask", { service });
}

/** @param {AssistanceView} now */
function controls({ service, asking, doing, done, stored }) {
  if (asking)
    return [
      element("progress", {
        "aria-label": Message("Language model"),
        ...(done && { value: done }),
      }),
      element(
        "p",
        "note learning",
        element("bdi", { id: "asking" }, doing ?? Message("Choosing the rows to ask about…")),
        textButton(Message("Stop"), () => change("llm/stop")),
      ),
    ];
  const open = state().labelled < state().rows;
  return element(
    "div",
    "actions",
    !service && button(Message("Set up a language model"), openSettings),
    service &&
      open &&
      button(Message("Ask about up to {rows:,} {rows:row|rows}", service), askAboutRows),
    stored && textButton(Message("Forget its answers"), () => edit("llm/forget")),
  );
}

/** @param {AssistanceView} now */
const comparison = ({ accuracies }) =>
  accuracies.length > 0 && [
    element("p", "note", Message("How often each is right on the rows that have no label")),
    element(
      "dl",
      "contenders",
      accuracies.map(({ name, accuracy, low, high }) =>
        element(
          "div",
          "",
          element("dt", "", name),
          element(
            "dd",
            "",
            element("b", "", percent(accuracy, 0)),
            element("span", "note", ` ${percent(low, 0)}–${percent(high, 0)}`),
          ),
        ),
      ),
    ),
  ];

export const inUse = () => Boolean(state().assistance.service) || state().assistance.stored;

/** Beside the text to label it is brief, and it is there only once a language model is in use. */
export function assistanceCard(brief = false) {
  const now = state().assistance;
  if (brief && !inUse()) return null;
  const offer = Message(
    "A language model can label the rows that gallae is least sure of, or start from the classes' descriptions alone. gallae checks its answers against your labels.",
  );
  const unmeasured =
    now.words.length > 0 &&
    !state().model?.estimate &&
    Message("How right it is will be known once enough random rows have your labels.");
  return element(
    "div",
    { id: "assistance", class: "card" },
    element("h3", "", Message("Language model"), now.service && [" · ", now.service.name]),
    now.problems.map((text) => element("p", "caution note", text)),
    element(
      "p",
      brief ? "note" : "advice",
      now.words.length ? now.words.join(" ") : !now.stored && !now.asking && offer,
      unmeasured && [" ", unmeasured],
      !brief &&
        now.stored && [" ", link("rows", "link", Message("See its answers"), { show: "answered" })],
    ),
    comparison(now),
    controls(now),
  );
}
