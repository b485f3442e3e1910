// The query as the page shows it, and the search that follows each change to it.

import * as api from "./api.js";
import { checkSize, chosen, dropped, isMesh, isSketch, meshFields } from "./files.js";
import { chip, Hits, viewOf } from "./hits.js";
import { Pad } from "./pad.js";
import { Uploads } from "./uploads.js";

const TOP_K = 12;
const TYPING_MS = 250;
const $ = (selector) => document.querySelector(selector);

let library = null; // its size, and what the key may do
let subject = null; // { label, fields, preview } in place of the drawing
let earlier = null; // the query that a subject or Clear replaced, for Undo
let latest = new AbortController();
const tags = new Set();

const pad = new Pad($("#pad"), { onStart: startStroke, onChange: search });
const hits = new Hits($("#hits"), { onMore: moreLike, onTag: addTag, onError: fail });
const uploads = new Uploads($("#uploads"), connect);
const may = (scope) => library?.scopes.includes(scope);

function say(message, isError = false) {
  Object.assign($("#state span"), { textContent: message, className: isError ? "error" : "quiet" });
  $("#retry").hidden = true;
}

function fail(error) {
  say(error.message[0].toUpperCase() + error.message.slice(1), true);
  $("#retry").hidden = error.status === undefined || error.status === 400;
  if (error.status === 401) askForKey(api.hasKey() ? "The server does not know that key." : "");
}

function askForKey(complaint) {
  $("#key-error").textContent = complaint;
  $("#key-dialog").showModal();
}

async function connect() {
  try {
    library = await api.overview();
  } catch (error) {
    return fail(error);
  }
  $("#size").textContent = `${library.entries.toLocaleString("en")} ${library.entries === 1 ? "model" : "models"}`;
  $("#add").hidden = !may("write");
  $("#change-key").hidden = !api.hasKey();
  search();
}

function queryFields() {
  const drawing = pad.strokes.length ? [["sketch", new Blob([JSON.stringify(pad.strokes)]), "strokes.json"]] : [];
  const words = /[\p{L}\p{N}]/u.test($("#words").value) ? [["text", $("#words").value]] : [];
  return [...(subject?.fields ?? drawing), ...words];
}

function describe(found, wasAsked) {
  if (found.length) return "The best first. Drag one to turn it.";
  if (!library.entries) {
    return may("write") ? "The library is empty. Drop model files here, or choose Add models." : "The library is empty.";
  }
  if (!wasAsked) return "Draw a thing, type what it is, or drop in a sketch. The models most like it appear here.";
  return tags.size ? "No model has all of those tags. Remove one to see more." : "There are no other models to show.";
}

async function search() {
  latest.abort();
  const { signal } = (latest = new AbortController());
  showQuery();
  if (!library) return connect();
  const fields = queryFields();
  const settings = [
    ["match", $("[name=match]:checked").value],
    ["mode", $("#refined").checked ? "refined" : "fast"],
    ["top_k", TOP_K],
    ...[...tags].map((tag) => ["tag", tag]),
  ];
  $("#hits").ariaBusy = true;
  say("Searching…");
  let [found, failure] = [[], null];
  try {
    checkSize(fields, library.max_upload_bytes);
    if (fields.length) found = await api.search([...fields, ...settings], signal);
  } catch (error) {
    failure = error;
  }
  if (signal.aborted) return; // a newer search has begun
  $("#hits").ariaBusy = false;
  hits.show(found, may("download"));
  if (failure) fail(failure);
  else say(describe(found, fields.length > 0));
}

function showQuery() {
  const isBlank = !subject && !pad.strokes.length;
  $("#invitation").hidden = !isBlank;
  $("#undo").disabled = !pad.strokes.length && !earlier;
  $("#clear").disabled = isBlank && !$("#words").value;
  $("#subject").hidden = !subject;
  $("#subject figcaption").textContent = subject?.label ?? "";
  $("#subject img").hidden = !subject?.preview;
  if (subject?.preview) $("#subject img").src = subject.preview;
  const remove = (tag) => chip(`${tag} ×`, `Remove the filter ${tag}`, () => tags.delete(tag) && search());
  $("#tags").replaceChildren(...[...tags].map(remove));
}

function replaceQuery(next) {
  earlier = { subject, strokes: pad.replace([]), words: $("#words").value, earlier };
  subject = next;
}

function startStroke() {
  if (subject) replaceQuery(null);
  $("#invitation").hidden = $("#subject").hidden = true;
}

function undo() {
  if (pad.strokes.length) return pad.undo();
  if (!earlier) return;
  pad.replace(earlier.strokes);
  [subject, $("#words").value, earlier] = [earlier.subject, earlier.words, earlier.earlier];
  search();
}

function addTag(tag) {
  if (tag) tags.add(tag);
  search();
}

async function moreLike(hit, camera) {
  const preview = await viewOf(hit.id, ...camera).catch(() => null);
  replaceQuery({ label: `Like ${hit.name}`, fields: [["like", hit.id]], preview });
  $("#words").value = "";
  $("#pad").scrollIntoView({ block: "nearest" });
  search();
}

async function searchWith(kind, items) {
  const item = items.find(isMesh) ?? items[0];
  const fields = kind === "mesh" ? await meshFields(item, items) : [[kind, item.file]];
  const preview = item.file.type.startsWith("image/") ? URL.createObjectURL(item.file) : null;
  replaceQuery({ label: `The ${kind} ${item.path}`, fields, preview });
  search();
}

function addModels(items) {
  if (may("write")) uploads.add(items, [...tags], library.max_upload_bytes);
  else fail(new Error("This key may not add models. To search with one, choose Mesh under the pad."));
}

function receive(items) {
  if (items.length === 1 && isSketch(items[0])) searchWith("sketch", items);
  else if (items.length) addModels(items);
}

function onFiles(input, button, use) {
  button.addEventListener("click", () => input.click());
  input.addEventListener("change", () => {
    if (input.files.length) use(chosen(input.files));
    input.value = "";
  });
}

onFiles($("#open-models"), $("#add"), addModels);
for (const kind of ["sketch", "photo", "mesh"]) {
  onFiles($(`#open-${kind}`), $(`[data-open=${kind}]`), (items) => searchWith(kind, items));
}
$("#undo").addEventListener("click", undo);
$("#clear").addEventListener("click", () => {
  replaceQuery(null);
  $("#words").value = "";
  search();
});
let typing;
$("#words").addEventListener("input", () => {
  clearTimeout(typing);
  typing = setTimeout(search, TYPING_MS);
});
for (const input of document.querySelectorAll("[name=match], #refined")) input.addEventListener("change", search);
$("#tag-form").addEventListener("submit", (event) => {
  event.preventDefault();
  addTag($("#tag").value);
  $("#tag").value = "";
});
$("#retry").addEventListener("click", connect);
$("#change-key").addEventListener("click", () => askForKey(""));
$("#key-dialog form").addEventListener("submit", () => {
  api.setKey($("#key").value);
  $("#key").value = "";
  connect();
});
addEventListener("keydown", (event) => {
  const isUndo = event.key === "z" && (event.ctrlKey || event.metaKey);
  if (isUndo && !event.target.matches("#words, #tag, #key")) undo();
});
addEventListener("dragover", (event) => {
  if (!event.dataTransfer.types.includes("Files")) return;
  event.preventDefault();
  $("#drop").hidden = false;
});
addEventListener("dragleave", (event) => ($("#drop").hidden ||= !event.relatedTarget));
addEventListener("drop", (event) => {
  if (!event.dataTransfer.types.includes("Files")) return;
  event.preventDefault();
  $("#drop").hidden = true;
  dropped(event.dataTransfer).then(receive, fail);
});
addEventListener("paste", (event) => receive(chosen(event.clipboardData.files)));

const narrow = matchMedia("(max-width: 760px)");
(narrow.onchange = () => ($("#options").open = !narrow.matches))();
connect();
