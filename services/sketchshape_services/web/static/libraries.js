// Choosing among a service's libraries. Each is a page of its own, so nothing of one lingers in another.

import * as api from "./api.js";
import { $, element } from "./dom.js";

const choice = $("#libraries");
const current = api.chosenLibrary ?? "default";
const addressOf = (name) => `${location.pathname}?${new URLSearchParams({ library: name })}`;
const usable = async (options) => (await api.libraries(options)).filter(({ scopes }) => scopes.some((scope) => scope !== "manage"));

export async function showLibraries() {
  const names = (await usable().catch(() => [])).map(({ name }) => name);
  choice.replaceChildren(...names.map((name) => element("option", {}, name)));
  choice.value = current;
  choice.hidden = names.every((name) => name === "default");
}

// For a key that has no right to this library. Whether it has another to go to.
export async function goToOwnLibrary(options) {
  const names = (await usable(options).catch(() => [])).map(({ name }) => name);
  if (!names.length || names.includes(current)) return false;
  if (options?.key) api.setKey(options.key);
  location.replace(addressOf(names[0]));
  return true;
}

choice.addEventListener("change", () => location.assign(addressOf(choice.value)));
addEventListener("pageshow", () => (choice.value = current)); // after Back
