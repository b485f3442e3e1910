// The models that are ticked, and the bar that acts on them.

import { $ } from "./dom.js";
import { downloadAll } from "./downloads.js";
import { remove, standUp, tag } from "./editing.js";
import { number } from "./wording.js";

const selected = new Map(); // each entry or hit, by its id
const shown = () => [...document.querySelectorAll("#results .hit")].filter((card) => !card.closest("[hidden]"));
let last = null; // the card from which a click with Shift reaches

export const isSelected = (id) => selected.has(id);

export function select(card, isOn, reaches) {
  const cards = shown();
  const ends = [cards.indexOf(card), cards.indexOf(reaches ? last : card)].sort((a, b) => a - b);
  for (const { item } of ends[0] < 0 ? [card] : cards.slice(ends[0], ends[1] + 1)) {
    if (isOn) selected.set(item.id, item);
    else selected.delete(item.id);
  }
  last = card;
  show();
}

// Nothing that is out of sight stays ticked, where it could be removed unseen.
export function keepShownSelected() {
  const still = shown().filter(({ item }) => selected.has(item.id));
  selected.clear();
  for (const { item } of still) selected.set(item.id, item);
  show();
}

function show() {
  if (!selected.size && $("#selection").contains(document.activeElement)) $("#state").focus({ preventScroll: true });
  $("#selection").hidden = !selected.size;
  $("#selection strong").textContent = `${number(selected.size)} selected`;
  for (const card of document.querySelectorAll(".hit")) $(".pick", card).checked = selected.has(card.item.id);
}

$("#selection").addEventListener("click", ({ target }) => {
  const action = target.dataset.do;
  if (action === "all") for (const { item } of shown()) selected.set(item.id, item);
  else if (action === "none") selected.clear();
  else ({ download: downloadAll, tag, stand: standUp, remove })[action]?.([...selected.values()]);
  show();
});
