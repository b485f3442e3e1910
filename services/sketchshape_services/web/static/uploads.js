// Adding models one after another, with a line for every file that was given.

import * as api from "./api.js";
import { $, button, element, onFiles } from "./dom.js";
import { tagsIn } from "./editing.js";
import { checkSize, chosen, isArchive, isHidden, isMesh, isPhoto, meshFields } from "./files.js";
import { checkLibrary, library, onLibrary } from "./session.js";
import { restore } from "./trash.js";
import { thumbnail } from "./views.js";
import { counted, explain, fileName, number, plain, sides } from "./wording.js";

// Each state, as the summary counts it. The lines are in this order too, so what needs the user is on top.
const STATES = {
  asking: "to decide on",
  failed: "failed",
  refused: "refused",
  sending: null,
  waiting: null,
  cancelled: "cancelled",
  listed: "listed",
  added: "added",
  replaced: "replaced",
  known: "already there",
  skipped: "skipped",
  attached: "kept with a model",
};
const BINS = /(^|\/)(\$recycle\.bin|recycler|[#@]recycle)\//i;
const MOST_NAMESAKES = 12;
const panel = $("#uploads");
const lines = new Set(); // each { path, state, element, job }, where a job is what to send
let sending = null; // an AbortController, while they are being sent

const linesIn = (...states) => [...lines].filter(({ state }) => states.includes(state));

function note(line, state, text, ...buttons) {
  line.element ??= $("ul", panel).appendChild(element("li"));
  Object.assign(line.element, { className: ["failed", "refused"].includes(state) ? "error" : "" }).replaceChildren(`${line.path}: ${text}`, ...buttons);
  line.element.style.order = Object.keys(STATES).indexOf(state);
  lines.add(Object.assign(line, { state }));
}

export async function addModels(items) {
  const tags = panel.hidden ? [] : tagsIn($("#upload-tags").value); // only ever those that are in sight
  const isModel = (item) => !isHidden(item) && !BINS.test(item.path) && (isMesh(item) || (library.takes_photos && isPhoto(item)));
  const [attached, siblings] = [new Map(), new Set()]; // the second has the ids that these files get
  panel.hidden = false;
  for (const item of items.filter(isModel)) {
    const { fields, companions } = await meshFields(item, items);
    for (const companion of companions) attached.set(companion, item);
    note({ path: item.path, job: [...fields, ...tags.map((tag) => ["tag", tag])], answer: [["edits", "ask"]], siblings }, "waiting", "waiting");
  }
  for (const item of items.filter((each) => !isModel(each))) {
    const why = BINS.test(item.path) ? "in a recycle bin" : isHidden(item) ? "hidden" : "not a kind of model that can be read";
    if (attached.has(item)) note({ path: item.path }, "attached", `kept with ${fileName(attached.get(item).path)}`);
    else note({ path: item.path }, "skipped", `skipped, as it is ${why}`);
  }
  panel.scrollIntoView({ block: "nearest" });
  sendAll();
}

function again(some, answer = (line) => line.answer) {
  $("strong", panel).focus();
  for (const line of some) note(Object.assign(line, { answer: answer(line) }), "waiting", "waiting");
  sendAll();
}

async function sendAll() {
  if (sending) return summarise();
  sending = new AbortController();
  for (let line; ([line] = linesIn("waiting")).length; ) {
    note(line, "sending", "adding…");
    summarise();
    try {
      checkSize(line.job, library.max_upload_bytes);
      // Many models are all listed first, and the server embeds them afterwards.
      const isOneOfMany = linesIn("waiting", "listed").length > 0 || isArchive(line);
      await record(line, await api.add([...line.job, ...line.answer, ["wait", !isOneOfMany]], sending.signal));
    } catch (error) {
      const isFinal = [undefined, 400, 413].includes(error.status);
      if (sending.signal.aborted) note(line, "cancelled", "cancelled, though it may have arrived already");
      else note(line, isFinal ? "refused" : "failed", `${isFinal ? "refused" : "failed"}: ${explain(error)}`);
    }
    if (sending.signal.aborted) sending = new AbortController();
  }
  sending = null;
  summarise();
  checkLibrary("own");
}

// An archive or a project gives a result for each model in it.
async function record(line, results) {
  const isReplacing = line.answer.some(([field]) => field === "replaces");
  for (const result of results) {
    const [own, cause] = [{ path: result.path }, plain(result.error?.replace(`${fileName(result.path)}: `, "") ?? "")];
    const isNew = !line.siblings.has(result.id); // a second copy of a file that is only listed is listed too
    if (!result.error) line.siblings.add(result.id);
    if (result.namesakes.length) await askAbout({ ...own, job: [...line.job, ["only", result.path]], siblings: line.siblings }, result.namesakes);
    else if (result.error) note(own, result.status, `${result.status}: ${cause}`);
    else if (result.status === "added") note(own, "added", "added");
    else if (result.status === "listed" && isNew) note(own, "listed", "listed, and searches will soon find it");
    else if (result.status === "updated" && isReplacing) await noteReplaced(own, result.id);
    else noteKnown(own, result.id);
  }
  lines.delete(line);
  line.element.remove();
}

// A file name says little, so each model that has it is shown. Files that came together are no versions of each other.
async function askAbout(line, namesakes) {
  Object.assign(line, { namesakes: namesakes.filter((id) => !line.siblings.has(id)), answer: [] });
  if (!line.namesakes.length) return note(line, "waiting", "waiting");
  const found = await Promise.all(line.namesakes.slice(0, MOST_NAMESAKES).map((id) => api.entry(id).catch(() => null)));
  const choices = found.filter(Boolean).map(({ id, name, size, units, tags }) => {
    const facts = element("span", { className: "quiet" }, [sides(size, units), tags.join(", ")].filter(Boolean).join(" · "));
    const replace = button("Replace", () => again([line], () => [["replaces", id]]));
    return element("div", { className: "namesake" }, thumbnail(id), element("div", {}, element("b", {}, name), facts), replace);
  });
  const others = [button("Keep both", () => again([line], () => [])), button("Skip", () => skip(line))];
  note(line, "asking", `the library has ${counted(line.namesakes.length, "other model")} of this file name.`, ...others, ...choices);
}

async function noteReplaced(line, id) {
  const { entries } = await api.trash({ count: 20 }).catch(() => ({ entries: [] }));
  const earlier = entries.find((entry) => entry.id === id);
  const undo = button("Undo", async () => {
    undo.remove();
    await restore(earlier);
  });
  note(line, "replaced", "replaced, with its name and tags kept. The earlier version is in the trash.", ...(earlier ? [undo] : []));
}

async function noteKnown(line, id) {
  note(line, "known", "already there");
  const name = (await api.entry(id).catch(() => null))?.name;
  if (name && name !== line.path && lines.has(line)) note(line, "known", `already there, as ${name}`);
}

function skip(line) {
  $("strong", panel).focus();
  note(line, "skipped", "skipped, and the library keeps its version");
  summarise();
}

function summarise() {
  const counts = Object.entries(STATES).map(([state, words]) => [linesIn(state).length, words]).filter(([count, words]) => count && words);
  const left = linesIn("waiting", "sending").length;
  $("strong", panel).textContent = [...counts, ...(left ? [[left, "to go"]] : [])].map(([count, words]) => `${number(count)} ${words}`).join(", ");
  Object.assign($("progress", panel), { max: lines.size || 1, value: lines.size - left, hidden: !left });
  $("#cancel-uploads").hidden = !left;
  $("#dismiss").hidden = Boolean(left);
  $("#send-again").hidden = !linesIn("failed", "cancelled").length;
  $("#replace-all").hidden = linesIn("asking").length < 2 || linesIn("asking").some(({ namesakes }) => namesakes.length > 1);
  $("#keep-all").hidden = linesIn("asking").length < 2;
}

onLibrary(() => {
  if (sending || Object.keys(library.waiting).length || !linesIn("listed").length) return;
  for (const line of linesIn("listed")) note(line, "added", "added");
  summarise();
});
$("strong", panel).tabIndex = -1;
$("#add").addEventListener("click", () => {
  panel.hidden = false;
  $("#choose-files").focus();
});
onFiles($("#open-models"), $("#choose-files"), (files) => addModels(chosen(files)));
onFiles($("#open-folder"), $("#choose-folder"), (files) => addModels(chosen(files)));
$("#send-again").addEventListener("click", () => again(linesIn("failed", "cancelled")));
$("#replace-all").addEventListener("click", () => again(linesIn("asking"), ({ namesakes }) => [["replaces", namesakes[0]]]));
$("#keep-all").addEventListener("click", () => again(linesIn("asking"), () => []));
$("#cancel-uploads").addEventListener("click", () => {
  $("strong", panel).focus();
  for (const line of linesIn("waiting")) note(line, "cancelled", "cancelled");
  sending?.abort();
});
$("#dismiss").addEventListener("click", () => {
  lines.clear();
  $("ul", panel).replaceChildren();
  [$("#upload-tags").value, panel.hidden] = ["", true];
  summarise();
  $("#add").focus();
});
addEventListener("beforeunload", (event) => sending && event.preventDefault());
