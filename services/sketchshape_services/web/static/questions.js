// A small form over the page. It stays open, and says why, if what it does fails.

import { $, element } from "./dom.js";
import { explain } from "./wording.js";

const dialog = $("#question");

export function field(label, properties = {}, tag = "input") {
  const input = element(tag, { autocomplete: "off", ...properties });
  return Object.assign(element("label", { className: "field" }, label, input), { input });
}

export function ask({ title, fields, verb, work, complaint = "" }) {
  const [submit, error] = [$(".primary", dialog), $(".error", dialog)];
  $("h2", dialog).textContent = title;
  $(".fields", dialog).replaceChildren(...fields);
  [submit.textContent, submit.ariaBusy, error.textContent] = [verb, "false", complaint];
  $("form", dialog).onsubmit = async (event) => {
    event.preventDefault();
    if (submit.ariaBusy === "true") return;
    submit.ariaBusy = "true";
    try {
      await work((progress) => (submit.textContent = progress));
      dialog.close();
    } catch (failure) {
      error.textContent = explain(failure);
    }
    [submit.textContent, submit.ariaBusy] = [verb, "false"];
  };
  if (!dialog.open) dialog.showModal();
}

$(".cancel", dialog).addEventListener("click", () => dialog.close());
dialog.addEventListener("close", () => dialog.open || $(".fields", dialog).replaceChildren());
