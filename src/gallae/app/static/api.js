// Talking to gallae: requests, and the open project's state.

/** @import { ProjectState, Proof, Updated } from "./responses.js" */
import { Message } from "./parts.js";

export const token = new URLSearchParams(location.search).get("token") ?? "";

/** A page that is shared without HTTPS has no `crypto.randomUUID`. */
export const randomName = () => crypto.getRandomValues(new Uint32Array(4)).join("-");

// A duplicated tab gets a copy of the session's storage, so the id is there only between pages.
export const tab = sessionStorage.getItem("tab") ?? randomName();
sessionStorage.removeItem("tab");
addEventListener("pagehide", () => sessionStorage.setItem("tab", tab));

/**
 * The open project. Whatever shows its state listens for "state" on the document.
 * @type {{ id: string | null, state: ProjectState | null, unsaved: number }}
 */
export const project = { id: null, state: null, unsaved: 0 };

/** The open project's state, for the screens that are shown only when there is one. */
export const state = () => /** @type {ProjectState} */ (project.state);

/** @param {number | null | undefined} id */
export const classOf = (id) => state().classes.find((each) => each.id === id);

/** A request that was refused or not answered. Its message is in the reader's words. */
export class Refusal extends Error {
  /** @param {string} message @param {number} status */
  constructor(message, status = 0) {
    super(message);
    this.status = status;
  }
}

/** The project is no longer as the request said that it was. */
export const STALE = 409;

const isLost = () => document.body.classList.contains("lost");

/** Whether gallae is back. Another program may have taken its port, and must not get the token. */
async function isBack() {
  const challenge = crypto.randomUUID();
  const bytes = (/** @type {string} */ text) => new TextEncoder().encode(text);
  /** @type {Proof | null} */
  const answer = await fetch(`proof?challenge=${challenge}`)
    .then((response) => response.json())
    .catch(() => null);
  const hmac = { name: "HMAC", hash: "SHA-256" };
  const key = await crypto.subtle.importKey("raw", bytes(token), hmac, false, ["sign"]);
  const signed = await crypto.subtle.sign("HMAC", key, bytes(`${location.port} ${challenge}`));
  return answer?.proof === btoa(String.fromCharCode(...new Uint8Array(signed)));
}

/**
 * @param {string} path
 * @param {object} [body]
 * @returns {Promise<any>}
 */
export async function ask(path, body, method = body ? "POST" : "GET") {
  const raw = body instanceof Blob;
  const headers = {
    Authorization: `Bearer ${token}`,
    "Accept-Language": document.documentElement.lang,
    "Content-Type": raw ? "application/octet-stream" : "application/json",
    "X-Tab": tab,
  };
  const request = { method, headers, body: raw ? body : JSON.stringify(body) };
  const reachable = !isLost() || (await isBack());
  const response = reachable && (await fetch(`api/${path}`, request).catch(() => null));
  const answer = response && response.status !== 401 && (await response.json().catch(() => null));
  document.body.classList.toggle("lost", !answer);
  if (!response || !answer)
    throw new Refusal(Message("gallae isn't answering, so that was not done."));
  if (!response.ok) throw new Refusal(answer.detail, response.status);
  return answer;
}

/**
 * A request about the open project. An answer that brings a newer state puts it in force.
 * @param {string} path
 * @param {object} [body]
 * @returns {Promise<any>}
 */
export async function query(path, body, id = project.id) {
  const answer = await ask(`projects/${id}/${path}`, body);
  if (answer.state && id === project.id && answer.state.tick > (project.state?.tick ?? 0)) {
    const before = project.state;
    project.state = answer.state;
    document.dispatchEvent(new CustomEvent("state", { detail: before }));
  }
  return answer;
}

/** @type {Promise<unknown>} */
let saving = Promise.resolve();

/** Resolves once every change that was asked for has been answered. */
export const saved = () => saving;

/**
 * Until this work is done, the page says that it is saving, and asks before it is closed.
 * @template T
 * @param {Promise<T>} work
 */
export function whileUnsaved(work) {
  const count = (/** @type {number} */ step) => {
    project.unsaved += step;
    document.dispatchEvent(new Event("saving"));
  };
  count(1);
  return work.finally(() => count(-1));
}

/**
 * Change the open project. Changes are sent one at a time, so that they are stored in order.
 * @param {string} path
 * @param {object} [body]
 * @returns {Promise<Updated>}
 */
export function change(path, body = {}) {
  const { id } = project;
  const sent = whileUnsaved(saving.then(() => query(path, body, id)));
  saving = sent.catch(() => {});
  return sent;
}
