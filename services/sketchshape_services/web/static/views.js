// Pictures of models: fetched a few at a time, only while they are wanted, and kept for a while.

import * as api from "./api.js";
import { element } from "./dom.js";
import { may } from "./session.js";

const AT_ONCE = 3; // a browser has six connections to a server, and a search must never wait for one
const KEPT = 600;
const RETRY_MS = 5000;
export const THUMBNAIL = Math.min(512, 224 * Math.ceil(devicePixelRatio));
export const USUAL_CAMERA = [30, 20, 0];

const urls = new Map(); // the least recently used first
const waiting = new Set(); // of functions that each fetch one
let [running, searches] = [0, 0];

export async function viewOf(id, [azimuth, elevation, roll], more = {}) {
  const turned = ((Math.round(azimuth) % 360) + 360) % 360;
  const fields = { id, azimuth: turned, elevation: Math.round(elevation), roll: Math.round(roll), size: THUMBNAIL, style: "painted", ...more };
  const key = JSON.stringify(fields);
  const url = urls.get(key) ?? URL.createObjectURL(await api.view(fields));
  urls.delete(key);
  urls.set(key, url);
  if (urls.size > KEPT) forget([urls.keys().next().value]);
  return url;
}

// Outside a card, of an entry or of what is in the trash.
export function thumbnail(id) {
  const picture = element("img", { alt: "", className: "thumbnail needs-search", width: 72, height: 72 });
  const again = (error) => error.status !== 404 && setTimeout(() => picture.isConnected && queue(load), RETRY_MS);
  const load = () => viewOf(id, USUAL_CAMERA).then((url) => (picture.src = url), again);
  if (may("search")) queue(load);
  return picture;
}

function forget(keys) {
  for (const key of keys) {
    URL.revokeObjectURL(urls.get(key));
    urls.delete(key);
  }
}

export const forgetViews = () => forget([...urls.keys()]);
export const unqueue = (load) => waiting.delete(load);

export function queue(load) {
  waiting.add(load);
  while (waiting.size && running < (searches ? 1 : AT_ONCE)) run();
}

async function run() {
  running += 1;
  for (const load of waiting) {
    waiting.delete(load);
    await load();
    if (searches && running > 1) break;
  }
  running -= 1;
}

export async function givingWay(search) {
  searches += 1;
  try {
    return await search;
  } finally {
    searches -= 1;
    if (waiting.size) queue(waiting.values().next().value);
  }
}
