// One model, large: what is known of it, its kept drawings, its copies and variants, and what contains it.

import * as api from "./api.js";
import { moreLike, startFrom } from "./asking.js";
import { Grid } from "./cards.js";
import { $, button, chip, element } from "./dom.js";
import { download } from "./downloads.js";
import { editMetadata, remove, rename, standUp, tag } from "./editing.js";
import { filterBy } from "./filters.js";
import { tell } from "./notices.js";
import { keep, showPairs } from "./pairs.js";
import { may } from "./session.js";
import { change, state } from "./state.js";
import { Turning } from "./turning.js";
import { USUAL_CAMERA } from "./views.js";
import { counted, explain, moment, number, sides } from "./wording.js";

const [DRAGGED, AT_REST] = [384, Math.min(1024, 640 * Math.ceil(devicePixelRatio))]; // pixels
const MOST_RELATED = 24;
const CREDITS = { author: "Made by", url: "From", licence: "Licence", copyright: "Copyright", from: "According to" };
const DEEDS = { paired: "drawing kept", unpaired: "drawing deleted" };
const dialog = $("#model");
const options = (isDragged) => ({ steady: true, size: isDragged ? DRAGGED : AT_REST });
const turning = new Turning($("img", dialog), { options, degreesAPixel: 0.5 });
const [copies, variants, containers] = [".copies", ".variants", ".containers"].map((selector) => new Grid($(`${selector} ol`, dialog)));
let [entry, latest] = [null, new AbortController()];

export async function showModel() {
  latest.abort();
  const [{ signal }, id] = [(latest = new AbortController()), state.model];
  turning.stop();
  if (!id) return dialog.close();
  let found;
  try {
    found = await api.entry(id, signal);
  } catch (error) {
    if (signal.aborted) return;
    change({ model: "" }, { amends: true });
    return tell(explain(error), null, true);
  }
  if (signal.aborted) return;
  const isAnother = !dialog.open || found.id !== entry.id;
  if (isAnother || !$("img", dialog).src || found.up !== entry.up || found.digest !== entry.digest) {
    if (isAnother) $("img", dialog).removeAttribute("src");
    turning.aim(found.id, USUAL_CAMERA);
    if (may("search")) turning.load();
  }
  describe((entry = found));
  if (!dialog.open) dialog.showModal();
  if (isAnother) [copies, variants, containers].forEach((grid) => related(grid, "Looking…", []));
  if (isAnother) dialog.scrollTo(0, 0);
  showPairs(entry.id, isAnother, signal);
  if (may("write")) showHistory(signal);
  if (may("search")) await showRelated(signal);
}

async function showHistory(signal) {
  const list = $(".history ol", dialog);
  function line({ time, by, action, before, after }) {
    const what = action === "changed" ? Object.keys({ ...before, ...after }).map((key) => `${key}: ${before[key] ?? "none"} → ${after[key] ?? "none"}`) : [];
    const said = [`${DEEDS[action] ?? action}${by && ` by ${by}`}`, ...what].join(", ");
    return element("li", {}, element("span", { className: "quiet" }, `${moment(time)} `), said);
  }
  list.replaceChildren();
  const lines = await api.history({ id: entry.id, count: MOST_RELATED }, signal).then((events) => events.map(line), (error) => [explain(error)]);
  if (!signal.aborted) list.replaceChildren(...(lines.length ? lines : ["No change is recorded."]));
}

// Only a web address becomes a link.
const linked = (text) => (/^https?:\/\/\S+$/.test(text) ? element("a", { href: text, target: "_blank", rel: "noopener noreferrer" }, text) : text);

function describe({ title, folder, source, size, straightened, left_out: leftOut, credit, units, triangles, up, tags, words, colours, metadata }) {
  const chips = (kind, values) => values.length && element("span", { className: "row" }, ...values.map((value) => chip(value, `Filter by ${value}`, () => filterBy(kind, value))));
  const facts = [
    ["Folder", folder],
    ["Size", sides(size, units)],
    ["Straightened", straightened && `${sides(straightened, units)}. It lies tilted in its file.`],
    ["Left out", leftOut.join(", ")],
    ["Triangles", triangles && number(triangles)],
    ["Up", up?.replace("-", "−").toUpperCase()],
    ["Source", source && element("span", {}, element("code", {}, source), " ", button("Copy", copySource, { ariaLabel: "Copy the path" }))],
    ...Object.entries(CREDITS).map(([key, label]) => [label, credit[key] && linked(credit[key])]),
    ["Tags", chips("tag", tags)],
    ["Colours", chips("colour", colours)],
    ["Looks like", chips("word", words)],
    ...Object.entries(metadata).map(([key, value]) => [key, value || " "]),
  ];
  $("h2", dialog).textContent = $("img", dialog).alt = title;
  $("dl", dialog).replaceChildren(...facts.filter(([, value]) => value).flatMap(([key, value]) => [element("dt", {}, key), element("dd", {}, value)]));
  for (const part of dialog.querySelectorAll(".of-mesh")) part.hidden = !up;
}

// The clipboard's own interface is only for HTTPS and localhost.
function copySource() {
  getSelection().selectAllChildren($("dd code", dialog));
  tell(document.execCommand("copy") ? "The path is copied." : "The path is selected, to copy.");
}

function related(grid, heading, items) {
  $("h3", grid.list.parentNode).textContent = heading;
  grid.show(items, [entry]);
}

async function showRelated(signal) {
  const { id, up } = entry;
  async function fill(grid, what, find, heading) {
    const [items, failure] = await find().then((found) => [found], (error) => [[], error]);
    if (!signal.aborted) related(grid, failure ? `${what} could not be looked for: ${explain(failure)}` : heading(items), items);
  }
  const groups = api.duplicates({ id }, signal);
  async function findAlike(areVariants) {
    const { ids = [], differences } = (await groups).find(({ kind }) => (kind === "variant") === areVariants) ?? {};
    const others = ids.map((other, place) => [other, differences[place]]).filter(([other]) => other !== id).slice(0, MOST_RELATED);
    return Promise.all(others.map(async ([other, difference]) => ({ ...(await api.entry(other, signal)), difference })));
  }
  const findContainers = async () => (up ? (await api.search([["containing", id], ["top_k", MOST_RELATED]], signal)).hits : []);
  function holding(hits) {
    const [truly, scaled] = [hits.filter(({ scale }) => !scale).length, hits.filter(({ scale }) => scale).length];
    return `A part of ${truly ? counted(truly, "model") : "no other model"}${scaled ? `, and in ${counted(scaled, "model")} at another size` : ""}`;
  }
  await Promise.all([
    fill(copies, "Copies", () => findAlike(false), ({ length: count }) => (count ? `${count} ${count === 1 ? "copy" : "copies"}` : "No copies")),
    fill(variants, "Variants", () => findAlike(true), ({ length: count }) => (count ? `${counted(count, "variant")}: alike, but not the same part` : "No variants")),
    fill(containers, "What contains it", findContainers, holding),
  ]);
}

// Closing is a step back, if opening was the last step.
function close() {
  if (history.state?.opensModel) history.back();
  else change({ model: "" });
}

const ACTIONS = {
  close,
  keep: () => keep(entry),
  like: () => moreLike(entry.id),
  trace: () => startFrom(entry.id, turning.camera),
  download: () => download(entry),
  stl: () => download(entry, "stl"),
  "3mf": () => download(entry, "3mf"),
  rename: () => rename(entry),
  tag: () => tag([entry]),
  metadata: () => editMetadata(entry),
  stand: () => standUp([entry]),
  remove() {
    change({ model: "" }, { amends: true });
    remove([entry]);
  },
};
dialog.addEventListener("click", ({ target }) => ACTIONS[target.dataset.do]?.());
dialog.addEventListener("pointerdown", ({ target, clientX, clientY }) => {
  const { left, right, top, bottom } = dialog.getBoundingClientRect();
  if (target === dialog && (clientX < left || clientX > right || clientY < top || clientY > bottom)) close();
});
dialog.addEventListener("close", () => state.model && !dialog.open && close()); // by Escape
