// Narrowing and sorting: by folder, tag, suggested word, colour and size.

import * as api from "./api.js";
import { $, chip, element } from "./dom.js";
import { tell } from "./notices.js";
import { library } from "./session.js";
import { change, hasSubject, hasWords, onState, SETS, state } from "./state.js";
import { counted } from "./wording.js";

const LISTS = { folder: "folders", tag: "tags", word: "words", colour: "colours" };
const SAID = { any_folder: "Or in", any_tag: "Or", any_word: "Or like", any_colour: "Or", not_folder: "Not in", not_tag: "Not", not_word: "Not like", not_colour: "Not" };
const alike = (text) => text.trim().normalize().toLowerCase();
let known = { folders: {}, tags: {}, words: {}, colours: {} };

export function filterFields() {
  const { name, folder, word, colour, tags, least, most, units } = state;
  const single = Object.entries({ name, folder, word, colour, least_size: least, most_size: most, units }).filter(([, value]) => value);
  return [...single, ...tags.map((tag) => ["tag", tag]), ...SETS.flatMap((set) => state[set].map((value) => [set, value]))];
}

export function filterBy(kind, value, page = "library") {
  const narrowed = kind === "tag" ? { tags: [...new Set([...state.tags, value])] } : { [kind]: value };
  change({ ...narrowed, page, model: "" });
}

export async function loadLabels() {
  known = await api.labels().catch(() => known);
  for (const [kind, list] of Object.entries(LISTS)) {
    const options = Object.entries(known[list]).map(([value, count]) => element("option", { value, label: `${value} (${counted(count, "model")})` }));
    $(`#${kind}`).list.replaceChildren(...options);
  }
  for (const kind of ["word", "colour"]) $(`#${kind}`).hidden = !Object.keys(known[LISTS[kind]]).length;
}

export function showFilters() {
  const without = (text, changes) => chip(`${text} ×`, `Remove the filter ${text}`, () => {
    change(changes);
    ($("#chosen button") ?? $("#state")).focus({ preventScroll: true });
  });
  const named = { name: "Named", folder: "In", word: "Looks like", colour: "Colour" };
  $("#chosen").replaceChildren(
    ...Object.keys(named).filter((kind) => state[kind]).map((kind) => without(`${named[kind]} ${state[kind]}`, { [kind]: "" })),
    ...state.tags.map((tag) => without(tag, { tags: state.tags.filter((other) => other !== tag) })),
    ...SETS.flatMap((set) => state[set].map((value) => without(`${SAID[set]} ${value}`, { [set]: state[set].filter((other) => other !== value) }))),
    ...(state.least || state.most ? [without(`Size ${state.least || 0} to ${state.most || "any"}${state.units === "mm" ? " mm" : ""}`, { least: "", most: "" })] : []),
  );
  for (const name of ["least", "most", "units", "order"]) $(`#${name}`).value = state[name];
  const isRanked = hasSubject() || (hasWords() && Boolean(library?.reads_words));
  Object.assign($("#order"), { disabled: isRanked, title: isRanked ? "A search puts the best first" : "" });
}

for (const [kind, list] of Object.entries(LISTS)) {
  const input = $(`#${kind}`);
  function take() {
    if (!input.value.trim()) return;
    // What was typed stands for a label that differs from it only in case or spaces.
    const typed = input.value;
    const value = Object.hasOwn(known[list], typed) ? typed : Object.keys(known[list]).find((label) => alike(label) === alike(typed));
    input.value = "";
    const [label, set] = [value ?? typed.trim(), `${$("#how").value}_${kind}`];
    if (SETS.includes(set)) change({ [set]: [...new Set([...state[set], label])] });
    else filterBy(kind, label, state.page);
  }
  input.addEventListener("change", take);
  input.addEventListener("input", (event) => event.inputType === "insertReplacementText" && take());
}
for (const name of ["least", "most", "units", "order"]) {
  $(`#${name}`).addEventListener("change", ({ target }) => {
    if (target.validity.valid) change({ [name]: target.value });
    else tell("A size is a number from 0.", null, true);
  });
}
onState(showFilters);
