// The hits, each on a card that turns. Names and tags only ever become text nodes.

import * as api from "./api.js";
import { ARROWS } from "./pad.js";

const STEP = 5; // degrees; cameras are rounded to it, so that views can be used again
const KEY_DEGREES = 15;
const CACHED_VIEWS = 400;
const SIZE = Math.min(512, 224 * Math.ceil(devicePixelRatio));

const views = new Map(); // the least recently used first

export async function viewOf(id, azimuth, elevation, roll) {
  const rounded = (angle) => Math.round(angle / STEP) * STEP;
  const camera = { azimuth: ((rounded(azimuth) % 360) + 360) % 360, elevation: rounded(elevation), roll: rounded(roll) };
  const parameters = { id, ...camera, size: SIZE };
  const key = JSON.stringify(parameters);
  const url = views.get(key) ?? URL.createObjectURL(await api.view(parameters));
  views.delete(key);
  views.set(key, url);
  if (views.size > CACHED_VIEWS) {
    const [[oldest, unused]] = views;
    URL.revokeObjectURL(unused);
    views.delete(oldest);
  }
  return url;
}

export function chip(text, label, onClick) {
  const button = Object.assign(document.createElement("button"), { className: "chip", textContent: text });
  button.setAttribute("aria-label", label);
  button.addEventListener("click", onClick);
  return button;
}

class Card {
  #loading = false;

  constructor(actions) {
    this.actions = actions;
    this.element = document.querySelector("#hit").content.firstElementChild.cloneNode(true);
    this.image = this.#part("img");
    this.#part(".more").addEventListener("click", () => actions.onMore(this.hit, this.camera));
    this.#part(".save").addEventListener("click", () => api.download(this.hit.id).catch(actions.onError));
    let last = null;
    this.image.addEventListener("pointerdown", (event) => {
      this.image.setPointerCapture(event.pointerId);
      last = event;
    });
    this.image.addEventListener("pointermove", (event) => {
      if (!this.image.hasPointerCapture(event.pointerId)) return;
      this.#turn(event.clientX - last.clientX, event.clientY - last.clientY);
      last = event;
    });
    this.image.addEventListener("keydown", (event) => {
      if (!(event.key in ARROWS)) return;
      event.preventDefault();
      this.#turn(...ARROWS[event.key].map((sign) => sign * KEY_DEGREES));
    });
  }

  show(hit, canDownload) {
    [this.hit, this.camera] = [hit, [hit.azimuth ?? 0, hit.elevation ?? 0, hit.roll ?? 0]];
    this.#part(".name").textContent = this.image.alt = hit.name;
    this.#part(".score").textContent = hit.score.toFixed(2);
    this.#part(".weak").hidden = hit.good !== false;
    this.#part(".save").hidden = !canDownload;
    const tags = hit.tags.map((tag) => chip(tag, `Filter by ${tag}`, () => this.actions.onTag(tag)));
    this.#part(".labels").replaceChildren(...tags);
    this.#load();
  }

  #part(selector) {
    return this.element.querySelector(selector);
  }

  // A rolled picture is dragged along its own axes, so that the model follows the pointer.
  #turn(right, down) {
    const [azimuth, elevation, roll] = this.camera;
    const [cos, sin] = [Math.cos((roll * Math.PI) / 180), Math.sin((roll * Math.PI) / 180)];
    const tilted = elevation + down * cos - right * sin;
    this.camera = [azimuth - right * cos - down * sin, Math.min(Math.max(tilted, -90), 90), roll];
    this.#load();
  }

  // One view at a time, and then the camera that is wanted by then.
  async #load() {
    if (this.#loading) return;
    this.#loading = true;
    try {
      for (let shown = null; shown !== this.camera; ) {
        shown = this.camera;
        this.image.src = await viewOf(this.hit.id, ...shown);
      }
    } catch (error) {
      if (this.element.isConnected) this.actions.onError(error);
    }
    this.#loading = false;
  }
}

export class Hits {
  #cards = new Map(); // kept from one search to the next, so that a hit that stays does not flicker

  constructor(list, actions) {
    Object.assign(this, { list, actions });
  }

  show(hits, canDownload) {
    const focused = document.activeElement;
    this.#cards = new Map(hits.map(({ id }) => [id, this.#cards.get(id) ?? new Card(this.actions)]));
    this.list.replaceChildren(...[...this.#cards.values()].map((card) => card.element));
    for (const hit of hits) this.#cards.get(hit.id).show(hit, canDownload);
    if (this.list.contains(focused)) focused.focus({ preventScroll: true });
  }
}
