// The query's side of the page: the words, the pad or what stands in for it, and the ways to match.

import * as api from "./api.js";
import { $, enable, onFiles, saveFile } from "./dom.js";
import { chosen, isMesh, meshFields } from "./files.js";
import { Pad } from "./pad.js";
import { readingFields } from "./reading.js";
import { library } from "./session.js";
import { stash, stashed } from "./stash.js";
import { change, hasDrawing, hasSubject, hasWords, onState, state } from "./state.js";
import { steer, steeringFields } from "./steering.js";
import { USUAL_CAMERA, viewOf } from "./views.js";

const TYPING_MS = 250;
const NOTHING = { marks: [], like: "", file: "", readAs: "", sheet: "", dropped: [], asDrawn: false, more_like: [], not_like: [] };
const [undone, done] = [[], []]; // what was on the pad. The words are never part of it.
let [kind, typing] = ["", null]; // "sketch", "photo" or "shape", as far as is known
let [isShownAsItIs, shownLast] = [false, null]; // whether the browser can show the file itself; and what was last on the pad

const pad = new Pad($("#pad"), { onStart: () => ($("#invitation").hidden = $("#subject").hidden = true), onMark, onUndo: undo });
const onThePad = () => Object.fromEntries(Object.keys(NOTHING).map((name) => [name, state[name]]));

function put(subject, more = {}, options = {}) {
  done.push(onThePad());
  undone.length = 0;
  change({ ...NOTHING, ...subject, page: "library", model: "", ...more }, options);
}

function onMark(mark) {
  if (mark.tool === "eraser" && hasDrawing() && pad.isBlank([...state.marks, mark])) put({});
  else if (mark.tool === "pen" || hasDrawing()) put({ ...(hasDrawing() && onThePad()), marks: [...state.marks, mark] }, {}, { amends: hasDrawing() });
  else showQuery();
}

// After a reload there is no record of the steps, but each stroke was one.
function undo() {
  if (!done.length && !hasSubject()) return;
  undone.push(onThePad());
  change(done.pop() ?? { ...NOTHING, marks: state.marks.slice(0, -1) }, { amends: true });
}

function redo() {
  if (!undone.length) return;
  done.push(onThePad());
  change(undone.pop(), { amends: true });
}

// A drawing or a file stays, and is steered. Otherwise the model is what is searched with.
export function moreLike(id) {
  if (state.page === "library" && (hasDrawing() || state.file)) steer("more_like", id);
  else put({ like: id }, { words: "", name: "" });
  leadToResults();
}

export function notLike(id) {
  steer("not_like", id);
  leadToResults();
}

function leadToResults() {
  $("#state").focus({ preventScroll: true });
  scrollTo({ top: 0 });
}

export function startFrom(id, camera) {
  put({ marks: [{ tool: "outline", id, camera: camera.map(Math.round) }] }, { words: "", name: "" });
  scrollTo({ top: 0 });
  $("#pad").focus({ preventScroll: true });
}

export async function searchWith(items) {
  const mesh = items.find(isMesh);
  const { file } = mesh ?? items[0];
  put({ file: await stash({ name: file.name, fields: mesh ? (await meshFields(mesh, items)).fields : [["picture", file, file.name]] }) });
}

// The search's fields for all but the filters, or none if there is nothing to compare shapes with.
export async function queryFields() {
  const { like, file, readAs, words, match, refined, distinct } = state;
  const fields = hasWords() && library.reads_words ? [["text", words]] : [];
  if (like) {
    fields.push(["like", like]);
  } else if (file) {
    const kept = await stashed(file);
    if (!kept) throw new Error("The file of this search is not in this browser. Choose it again.");
    fields.push(...kept.fields.map(([name, ...rest]) => [name === "picture" ? readAs || name : name, ...rest]));
  } else if (hasDrawing()) {
    fields.push(["sketch", await pad.sketch(), "drawing"]);
  }
  const mode = refined && library.refines ? "refined" : "fast";
  return fields.length ? [...fields, ["match", match], ["mode", mode], ["distinct", distinct], ...readingFields(), ...steeringFields()] : [];
}

export function noteReadAs(readAs, preview) {
  if (preview && !isShownAsItIs) Object.assign($("#subject img"), { src: preview, hidden: false });
  kind = readAs ?? kind;
  showOptions();
}

function showOptions() {
  const [isPicture, isSketch] = [state.file && ["sketch", "photo"].includes(kind), kind === "sketch" && hasSubject()];
  const other = kind === "photo" ? "sketch" : "photo";
  Object.assign($("#reread"), { hidden: !isPicture, textContent: `Read as a ${kind}. Try it as a ${other}`, onclick: () => change({ readAs: other }) });
  for (const radio of document.querySelectorAll("[name=match]")) {
    Object.assign(radio, { checked: radio.value === state.match, disabled: !hasSubject() });
  }
  Object.assign($("#refined"), { checked: state.refined, disabled: !isSketch || !library?.refines });
  Object.assign($("#distinct"), { checked: state.distinct, disabled: !hasSubject() && !(hasWords() && library?.reads_words) });
  const noCloser = library?.refines ? "Looking closer is for drawings." : "This library's model cannot look closer.";
  $("#why-not").textContent = !hasSubject() ? "These apply once there is a drawing, a photo or a model." : $("#refined").disabled ? noCloser : "";
}

export async function showQuery(differs = () => true) {
  const { like, file, marks, words, readAs } = state;
  shownLast = onThePad();
  if (differs("words") && words !== $("#words").value && typing === null) $("#words").value = words;
  if (differs("marks")) pad.show(marks);
  if (differs("marks", "like", "file", "readAs")) kind = like ? "shape" : file ? readAs : "sketch";
  $("#invitation").hidden = hasSubject();
  $("#subject").hidden = !like && !file;
  enable($("#undo"), done.length || hasSubject());
  enable($("#redo"), undone.length);
  enable($("#clear"), hasSubject());
  for (const tool of ["#eraser", "#save"]) enable($(tool), hasDrawing());
  if (!hasDrawing()) useTool("pen");
  showOptions();
  if ((like || file) && differs("like", "file")) {
    describeSubject("", null);
    const [label, preview] = await (like ? aboutEntry(like) : aboutFile(file)).catch(() => ["", null]);
    if (like === state.like && file === state.file) describeSubject(label, preview);
  }
}

const aboutEntry = (id) => Promise.all([api.entry(id).then(({ title }) => `Like ${title}`), viewOf(id, USUAL_CAMERA)]);

async function aboutFile(key) {
  const { name, fields: [[, file]] } = await stashed(key);
  return [name, /^image\/(png|jpeg|webp|svg|gif|bmp)/.test(file.type) ? URL.createObjectURL(file) : null];
}

function describeSubject(label, preview) {
  $("#subject figcaption").textContent = label;
  $("#subject img").hidden = !(isShownAsItIs = Boolean(preview));
  if (preview) $("#subject img").src = preview;
}

function useTool(tool) {
  pad.tool = $("#pad").dataset.tool = tool;
  $("#eraser").ariaPressed = String(tool === "eraser");
}

// Back and Forward are steps too, so that Undo brings back all that was on the pad.
onState((differs, isTravel) => {
  if (isTravel && shownLast && differs(...Object.keys(NOTHING))) {
    done.push(shownLast);
    undone.length = 0;
  }
  showQuery(differs);
});
onFiles($("#open-query"), $("#open"), (files) => searchWith(chosen(files)));
$("#undo").addEventListener("click", undo);
$("#redo").addEventListener("click", redo);
$("#clear").addEventListener("click", () => hasSubject() && put({}));
$("#eraser").addEventListener("click", () => hasDrawing() && useTool(pad.tool === "pen" ? "eraser" : "pen"));
$("#save").addEventListener("click", async () => hasDrawing() && saveFile(await pad.picture(), "sketch.png"));
$("#words").addEventListener("input", () => {
  clearTimeout(typing);
  typing = setTimeout(() => {
    typing = null;
    const unsteered = hasSubject() ? {} : { more_like: [], not_like: [] }; // they were for other words
    change({ ...unsteered, words: $("#words").value, page: "library" }, { amends: Boolean(state.words && $("#words").value) });
  }, TYPING_MS);
});
$("#options").addEventListener("change", ({ target }) => change(target.name ? { match: target.value } : { [target.id]: target.checked }));
addEventListener("keydown", (event) => {
  const key = (event.ctrlKey || event.metaKey) && event.key.toLowerCase();
  if (!["z", "y"].includes(key) || event.target.matches("input:not([type=radio], [type=checkbox]), textarea") || $("dialog[open]")) return;
  event.preventDefault();
  if (key === "y" || event.shiftKey) redo();
  else undo();
});
