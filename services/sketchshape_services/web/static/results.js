// What the address asks for, on the screen: the library, a search's hits, the groups of duplicates, or the trash.

import * as api from "./api.js";
import { noteReadAs, queryFields } from "./asking.js";
import { Grid } from "./cards.js";
import { $, element } from "./dom.js";
import { closeFamilies, folded, onFamily } from "./families.js";
import { checkSize } from "./files.js";
import { filterFields } from "./filters.js";
import { noteSearch } from "./pairs.js";
import { showReading } from "./reading.js";
import { keepShownSelected } from "./selection.js";
import { library, may } from "./session.js";
import { change, hasSubject, hasWords, state } from "./state.js";
import { dropForGood, trashRow } from "./trash.js";
import { givingWay } from "./views.js";
import { counted, explain, fileName, number } from "./wording.js";

const STEPS = { entries: 60, hits: 36, groups: 20 }; // more of each, at the end of the page
const [MOST_HITS, MOST_AT_ONCE, MOST_NAMED] = [2000, 1000, 12];
const SLOW_MS = 4000;
const [main, weak, named] = ["#hits", "#weak ol", "#named ol"].map((selector) => new Grid($(selector)));
let latest = new AbortController();
let [steps, showMore, groupGrids] = [1, null, []];
let [ranked, byName] = [[], []]; // the models of the grids, before families are folded

function say(message, isError = false) {
  Object.assign($("#state span"), { textContent: message, className: isError ? "error" : "quiet" });
  $("#retry").hidden = true;
}

function showCards() {
  const cards = folded(ranked);
  const [good, poor] = [cards.filter((card) => card.good !== false), cards.filter((card) => card.good === false)];
  named.show(folded(byName));
  main.show(good);
  weak.show(poor);
  $("#weak").hidden = !poor.length;
  $("#weak h2").hidden = !good.length;
  keepShownSelected();
}

function lay({ items = [], groups = [], trashed = [], reading, asked = [], more = null }) {
  noteSearch(...asked);
  showReading(reading);
  ranked = items;
  if (!groups.length) groupGrids.splice(0).forEach((grid) => grid.show([]));
  $("#groups").replaceChildren(...groups);
  $("#trash").replaceChildren(...trashed.map(trashRow));
  $("#empty-trash").hidden = !trashed.length || Boolean(filterFields().length);
  showMore = more;
  if (!more && document.activeElement === $("#more")) $("#state").focus({ preventScroll: true });
  $("#more").hidden = !more;
  showCards();
  end.unobserve($("#more")); // so that it reports again if the button is still in sight
  end.observe($("#more"));
}

// New results begin at the top. On a phone they lie below the pad, which must not move under a finger.
function showTheFirst() {
  if (getComputedStyle($("#query")).position === "sticky" || $("#results").getBoundingClientRect().top < 0) scrollTo({ top: 0 });
}

// With `keepsPlace`, as many are shown as before.
export function showResults({ keepsPlace = false } = {}) {
  if (!keepsPlace) {
    steps = 1;
    closeFamilies();
    showTheFirst();
  }
  return load({ duplicates, trash }[state.page] ?? searchOrBrowse);
}

async function load(work) {
  latest.abort();
  const { signal } = (latest = new AbortController());
  [showMore, $("#results").ariaBusy] = [null, "true"];
  try {
    await work(signal);
  } catch (error) {
    if (signal.aborted) return; // a newer one has begun
    lay({});
    say(explain(error), true);
    $("#retry").hidden = [undefined, 400, 404, 413].includes(error.status);
  }
  if (!signal.aborted) $("#results").ariaBusy = "false";
}

const settled = async (signal, call) => [await call, signal.throwIfAborted()][0];

async function searchOrBrowse(signal) {
  const fields = may("search") ? await settled(signal, queryFields()) : [];
  if (fields.length) return search(fields, signal);
  showNamed({ entries: [] });
  return browse([], signal);
}

// Words that no model reads still find names.
async function browse(shown, signal) {
  const name = [state.name, hasWords() ? state.words : ""].join(" ").trim();
  const filters = [...filterFields().filter(([field]) => field !== "name"), ...(name ? [["name", name]] : [])];
  let [entries, total] = [shown, 0];
  do {
    const count = Math.min(steps * STEPS.entries - entries.length, MOST_AT_ONCE);
    const page = await settled(signal, api.entries([...filters, ["order", state.order], ["offset", entries.length], ["count", count]], signal));
    [entries, total] = [[...entries, ...page.entries], page.entries.length ? page.total : entries.length];
  } while (entries.length < Math.min(total, steps * STEPS.entries));
  lay({ items: entries, more: entries.length < total && ((next) => browse(entries, next)) });
  if (!library.entries) say(may("write") ? "The library is empty. Drop models here, or choose Add models." : "The library is empty.");
  else if (!filters.length) say(`All ${counted(total, "model")}.${may("search") ? " Draw or type to find one." : ""}`);
  else say(total ? `${number(total)} of ${counted(library.entries, "model")}.` : "No model passes those filters.");
}

async function search(fields, signal) {
  checkSize(fields, library.max_upload_bytes);
  say("Searching…");
  const wait = hasWords() ? "Still searching. The first search with words can take a minute." : "Still searching…";
  const slow = setTimeout(() => signal.aborted || say(wait), SLOW_MS);
  const count = Math.min(steps * STEPS.hits, MOST_HITS);
  const searching = givingWay(api.search([...fields, ...filterFields(), ["top_k", count]], signal)).finally(() => clearTimeout(slow));
  searching.catch(() => {}); // it is awaited below, unless the names fail first
  // Names come at once, whatever the search must wait for.
  const filters = filterFields().filter(([field]) => field !== "name");
  const naming = [...filters, ["name", `${state.name} ${state.words}`], ["count", MOST_NAMED]];
  showNamed(hasWords() ? await settled(signal, api.entries(naming, signal)) : { entries: [] });
  const { hits, waiting, read_as: readAs, preview, ...reading } = await settled(signal, searching);
  noteReadAs(readAs, preview);
  // Beside a drawing, a named model's place among the hits says something too.
  const items = hasSubject() ? hits : hits.filter(({ id }) => !byName.some((entry) => entry.id === id));
  lay({ items, reading, asked: [fields, readAs], more: hits.length === count && count < MOST_HITS && ((next) => search(fields, next)) });
  const unseen = waiting ? ` ${counted(waiting, "model")} could not be searched yet.` : "";
  if (items.some(({ good }) => good !== false)) say(`${byName.length ? "By what they look like, the" : "The"} best first. Drag one to turn it.${unseen}`);
  else if (items.length) say(`Nothing ${byName.length ? "else " : ""}like this was found. These are the nearest, the best first.${unseen}`);
  else if (waiting) say(unseen.trim());
  else if (!library.entries) say("The library is empty.");
  else say(filterFields().length ? "No model passes those filters." : "There are no other models.");
}

function showNamed({ entries, total }) {
  named.show(folded((byName = entries)));
  $("#named").hidden = !entries.length;
  $("#named h2 span").textContent = entries.length ? `${counted(total, "model")} named or tagged “${state.words.trim()}”` : "";
  $("#named h2 button").hidden = !(total > entries.length);
}

async function duplicates(signal, known = null) {
  showNamed({ entries: [] });
  if (!known && !groupGrids.length) lay({});
  if (!known) say("Comparing shapes. In a large library, the first time can take some minutes.");
  const groups = known ?? (await settled(signal, api.duplicates(filterFields(), signal)));
  const sections = [];
  for (const [place, { kind, ids, names, differences }] of groups.slice(0, steps * STEPS.groups).entries()) {
    const grid = (groupGrids[place] ??= new Grid(element("ol", { className: "grid small" })));
    const items = await settled(signal, Promise.all(ids.map((id, n) => (n < MOST_NAMED ? api.entry(id, signal) : { id, name: names[n], title: fileName(names[n]) }))));
    grid.show(items.map((item, n) => ({ ...item, difference: differences[n] })));
    const heading = kind === "variant" ? `${ids.length} variants, which are different parts` : `The same ${kind}, ${ids.length} times`;
    sections.push(element("section", {}, element("h2", {}, heading), grid.list));
  }
  groupGrids.splice(sections.length).forEach((grid) => grid.show([]));
  lay({ groups: sections, more: sections.length < groups.length && ((next) => duplicates(next, groups)) });
  const copies = groups.filter(({ kind }) => kind !== "variant");
  const spare = copies.reduce((sum, { ids }) => sum + ids.length - 1, 0);
  const ofCopies = copies.length ? `${counted(copies.length, "group")} of copies, with ${counted(spare, "spare model")}.` : "No two models are the same.";
  say(`${ofCopies}${groups.length > copies.length ? ` ${counted(groups.length - copies.length, "group")} of variants, of which none is spare.` : ""}`);
}

async function trash(signal, shown = []) {
  showNamed({ entries: [] });
  const count = Math.min(steps * STEPS.entries - shown.length, MOST_AT_ONCE);
  const { entries, total } = await settled(signal, api.trash([...filterFields(), ["offset", shown.length], ["count", count]], signal));
  const trashed = [...shown, ...entries];
  lay({ trashed, more: trashed.length < total && ((next) => trash(next, trashed)) });
  if (total) say(`${counted(total, "model")} in the trash. Each is kept for 30 days.`);
  else say(filterFields().length ? "Nothing in the trash passes those filters." : "The trash is empty.");
}

function goOn() {
  if (!showMore) return;
  steps += 1;
  load(showMore);
}

const end = new IntersectionObserver(([{ isIntersecting }]) => isIntersecting && goOn(), { rootMargin: "400px" });
onFamily(showCards);
$("#more").addEventListener("click", goOn);
$("#empty-trash").addEventListener("click", () => dropForGood("everything in the trash"));
$("#retry").addEventListener("click", () => showResults({ keepsPlace: true }));
$("#named h2 button").addEventListener("click", () => change({ name: `${state.name} ${state.words}`.trim(), words: "" }));
