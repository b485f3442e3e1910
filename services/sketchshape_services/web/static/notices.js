// One line at the foot of the screen, for what has happened and what can be done about it.

import { $ } from "./dom.js";
import { explain } from "./wording.js";

const SHOWN_MS = 6000; // unless it has a button, or is a failure
const notice = $("#notice");
let timer;

export function tell(message, action = null, isError = false) {
  clearTimeout(timer);
  // Whatever is outside an open dialog cannot be clicked.
  const host = $("#model[open]") ?? $("footer");
  if (notice.parentNode !== host) host.prepend(notice);
  Object.assign($("span", notice), { textContent: message, className: isError ? "error" : "" });
  const onclick = () => {
    dismiss();
    action.run();
  };
  Object.assign($(".act", notice), { textContent: action?.label ?? "", hidden: !action, onclick });
  notice.hidden = false;
  if (action?.takesFocus) $(".act", notice).focus();
  if (!action && !isError) timer = setTimeout(dismiss, SHOWN_MS);
}

// Runs some work. If it fails, "Try again" repeats that very work.
export async function attempt(what, work) {
  try {
    await work();
  } catch (error) {
    tell(`${what}: ${explain(error)}`, { label: "Try again", run: () => attempt(what, work) }, true);
  }
}

function dismiss() {
  if (notice.contains(document.activeElement)) ($("#model[open] [autofocus]") ?? $("#state")).focus({ preventScroll: true });
  notice.hidden = true;
}

$(".close", notice).addEventListener("click", dismiss);
$("#model").addEventListener("close", () => notice.parentNode === $("#model") && $("footer").prepend(notice));
