// Models as cards in a grid, whether they are entries or hits. A picture loads when its card comes near the screen.

import { moreLike, notLike, startFrom } from "./asking.js";
import { $, arrange, chip } from "./dom.js";
import { download } from "./downloads.js";
import { toggleFamily } from "./families.js";
import { filterBy } from "./filters.js";
import { keep } from "./pairs.js";
import { isSelected, select } from "./selection.js";
import { may } from "./session.js";
import { change } from "./state.js";
import { Turning } from "./turning.js";
import { queue, unqueue, USUAL_CAMERA } from "./views.js";
import { folderOf, sides } from "./wording.js";

const BETWEEN_WORDS = /(?<=[a-z])(?=[A-Z])|(?<=_)|(?=\.\w+$)/; // where a long file name may break
const cardOf = new WeakMap(); // by its element
const watcher = new IntersectionObserver(
  (changes) => changes.forEach(({ target, isIntersecting }) => cardOf.get(target).setNear(isIntersecting)),
  { rootMargin: "300px" },
);

// As much of its folder's end as tells it from others of its name. Their files' paths may go further back.
function tellingFolder(item, namesakes) {
  const end = (path, depth) => path.split("/").slice(-depth).join("/");
  for (const pathOf of [({ folder }) => folder ?? "", ({ source }) => folderOf(source ?? "")]) {
    const [own, others] = [pathOf(item), namesakes.filter(({ id }) => id !== item.id).map(pathOf)];
    if (others.includes(own)) continue;
    let depth = 1;
    while (others.some((other) => end(other, depth) === end(own, depth))) depth += 1;
    return end(own, depth);
  }
  return end(item.folder ?? "", 1);
}

class Card {
  #isNear = false;
  #isStale = true;
  #look = "";

  constructor() {
    this.element = $("#card").content.firstElementChild.cloneNode(true);
    const open = () => change({ model: this.item.id });
    this.turning = new Turning($("img", this.element), { onClick: open, retry: () => this.#again() });
    $(".name", this.element).addEventListener("click", open);
    $(".keep", this.element).addEventListener("click", () => keep(this.item));
    $(".like", this.element).addEventListener("click", () => moreLike(this.item.id));
    $(".unlike", this.element).addEventListener("click", () => notLike(this.item.id));
    $(".trace", this.element).addEventListener("click", () => startFrom(this.item.id, this.turning.camera));
    $(".versions", this.element).addEventListener("click", () => toggleFamily(this.item.family));
    $(".save", this.element).addEventListener("click", () => download(this.item));
    $(".pick", this.element).addEventListener("click", (event) => select(this.element, event.target.checked, event.shiftKey));
    cardOf.set(this.element, this);
    watcher.observe(this.element);
  }

  // An entry says whether its picture has changed. For a hit, `edition` does.
  show(item, edition, folder) {
    const [part, title] = [(selector) => $(selector, this.element), item.title];
    if (item.tags?.join("\n") !== this.item?.tags?.join("\n")) {
      part(".labels").replaceChildren(...(item.tags ?? []).map((tag) => chip(tag, `Filter by ${tag}`, () => filterBy("tag", tag))));
    }
    this.item = this.element.item = item;
    part(".name").replaceChildren(...title.split(BETWEEN_WORDS).flatMap((word) => [word, document.createElement("wbr")]));
    part(".name").title = item.name;
    part("img").alt = title;
    Object.assign(part(".folder"), { textContent: folder, title: item.folder ?? "" });
    part(".sides").textContent = sides(item.size, item.units);
    part(".difference").textContent = item.scale ? `Holds it at ${item.scale}× its size` : (item.difference ?? "");
    const versions = item.isOpen ? `Fold ${item.versions}` : `${item.versions} versions`;
    Object.assign(part(".versions"), { hidden: !item.versions, textContent: versions, ariaExpanded: String(Boolean(item.isOpen)) });
    this.element.classList.toggle("of-open-family", Boolean(item.isOpen));
    part(".unlike").hidden = item.score === undefined;
    part(".trace").hidden = item.azimuth === null || item.up === null; // a photo
    Object.assign(part(".pick"), { ariaLabel: `Select ${title}`, checked: isSelected(item.id) });
    const camera = typeof item.azimuth === "number" ? [item.azimuth, item.elevation, item.roll] : USUAL_CAMERA;
    const look = JSON.stringify([camera, item.digest ?? edition, item.up, item.colours]);
    if (look === this.#look && part("img").src) return;
    [this.#look, this.#isStale] = [look, true];
    this.turning.aim(item.id, camera);
    this.setNear(this.#isNear);
  }

  setNear(isNear) {
    this.#isNear = isNear;
    if (isNear && this.#isStale && may("search")) queue(this.#load);
    else unqueue(this.#load);
  }

  drop() {
    watcher.unobserve(this.element);
    this.turning.stop();
    unqueue(this.#load);
  }

  #again() {
    this.#isStale = true;
    this.setNear(this.#isNear);
  }

  #load = () => {
    this.#isStale = false;
    return this.turning.load();
  };
}

export class Grid {
  static edition = 0; // raised when the library changes
  #cards = new Map(); // kept from one showing to the next, so that a card that stays does not flicker

  constructor(list) {
    this.list = list;
  }

  // `beside` are models that are in sight with them.
  show(items, beside = []) {
    const namesakes = new Map(items.map(({ title }) => [title, []]));
    for (const item of [...items, ...beside]) namesakes.get(item.title)?.push(item);
    const cards = new Map(items.map(({ id }) => [id, this.#cards.get(id) ?? new Card()]));
    for (const [id, card] of this.#cards) if (!cards.has(id)) card.drop();
    for (const item of items) cards.get(item.id).show(item, Grid.edition, tellingFolder(item, namesakes.get(item.title)));
    arrange(this.list, [...cards.values()].map((card) => card.element));
    this.#cards = cards;
  }
}
