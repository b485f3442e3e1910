// Who is signed in, what they may do, and whether the server is there and has changed.

import * as api from "./api.js";
import { $, element } from "./dom.js";
import { goToOwnLibrary, showLibraries } from "./libraries.js";
import { ask, field } from "./questions.js";
import { emptyStash } from "./stash.js";
import { counted, explain } from "./wording.js";

const POLL_MS = 3000;
const PATIENCE_MS = 10_000;
const listeners = [];
let [latest, wasRefused] = [0, false];

export let library = null; // the server's overview, once it has let us in
export const may = (scope) => Boolean(library?.scopes.includes(scope));
// The listener hears "start", "own" after this page changed the library, or "other".
export const onLibrary = (listener) => listeners.push(listener);

export async function checkLibrary(cause = "other") {
  const call = ++latest;
  try {
    const now = await api.overview({ signal: AbortSignal.timeout(PATIENCE_MS) });
    if (call === latest || cause === "own") take(now, cause);
  } catch (error) {
    if (call !== latest) return;
    if (error.status === 401) return shutOut();
    if (error.status === 403 && !api.chosenLibrary && (await goToOwnLibrary())) return;
    if ([403, 409].includes(error.status)) showLibraries();
    const silence = "The server is not answering. This page goes on when it does.";
    Object.assign($("#offline"), { hidden: false, textContent: error.status ? explain(error) : silence });
  }
}

function take(now, cause) {
  const [before, wasAway] = [library, !$("#offline").hidden];
  [library, wasRefused] = [now, false];
  $("#offline").hidden = $("#signed-out").hidden = true;
  $("#size").textContent = counted(now.entries, "model");
  $("#change-key").hidden = $("#sign-out").hidden = !api.hasKey();
  document.body.dataset.scopes = now.scopes.join(" ");
  const why = !before || before.scopes.join() !== now.scopes.join() ? "start" : wasAway ? "own" : cause;
  if (why === "start") showLibraries();
  if (why !== "other" || before.revision !== now.revision) for (const listener of listeners) listener(why);
}

// A new page holds nothing that the key had fetched.
function shutOut() {
  if (library) return location.reload();
  $("#offline").hidden = true;
  $("#signed-out").hidden = false;
  if (!wasRefused) askForKey(api.hasKey() ? "The server no longer knows the key that this tab had." : "");
  api.setKey(null);
  wasRefused = true;
}

function askForKey(complaint = "") {
  const key = field("API key", { type: "password", required: true, pattern: "[ -~]+" });
  const help = element("p", { className: "quiet" }, "Ask whoever runs this library for one. This tab keeps it until it closes.");
  async function work() {
    const given = key.input.value.trim();
    const options = { key: given, signal: AbortSignal.timeout(PATIENCE_MS) }; // it is tried before it replaces a good one
    const now = await api.overview(options).catch(async (error) => {
      if (error.status !== 403 || !(await goToOwnLibrary(options))) throw error;
    });
    if (!now) return;
    api.setKey(given);
    latest += 1;
    take(now, "own");
    showLibraries();
  }
  ask({ title: library ? "Use another key" : "This library needs a key", fields: [help, key], verb: "Use this key", work, complaint });
}

export async function startSession() {
  $("#sign-in").addEventListener("click", () => askForKey());
  $("#change-key").addEventListener("click", () => askForKey());
  $("#sign-out").addEventListener("click", async () => {
    api.setKey(null);
    await emptyStash();
    history.replaceState(null, "", location.pathname + location.search);
    location.reload();
  });
  for (await checkLibrary(); ; ) {
    await new Promise((resume) => setTimeout(resume, POLL_MS));
    if (!document.hidden && !wasRefused) await checkLibrary();
  }
}
