// Which part of the page is shown again when the address or the library changes.

import { showQuery } from "./asking.js";
import { Grid } from "./cards.js";
import { $ } from "./dom.js";
import "./dropping.js";
import { loadLabels, showFilters } from "./filters.js";
import { showModel } from "./model.js";
import { showResults } from "./results.js";
import { library, onLibrary, startSession } from "./session.js";
import { hasSubject, hasWords, onState, startOver, state } from "./state.js";
import { showSteering } from "./steering.js";
import { forgetViews } from "./views.js";
import "./waiting.js";

const PAGES = ["library", "duplicates", "trash"];
let wasWaiting = false;

function showPage() {
  document.body.dataset.page = state.page;
  for (const page of PAGES) $(`#to-${page}`).ariaCurrent = state.page === page ? "page" : null;
}

onState((differs) => {
  showPage();
  if (!library) return;
  if (differs("model")) showModel();
  if (differs(...Object.keys(state).filter((name) => name !== "model"))) showResults();
});

onLibrary(async (why) => {
  Grid.edition += 1;
  forgetViews();
  if (why === "start") [showPage, showQuery, showFilters, showSteering].forEach((show) => show());
  showModel();
  // Another's change does not shuffle hits under the pointer.
  const isBrowsing = state.page !== "duplicates" && !hasSubject() && !hasWords();
  const hasAllCome = wasWaiting && !Object.keys(library.waiting).length; // unless the search had left some out
  wasWaiting = Object.keys(library.waiting).length > 0;
  if (why !== "other" || isBrowsing || hasAllCome) await showResults({ keepsPlace: true });
  loadLabels();
});

for (const page of PAGES) {
  $(`#to-${page}`).addEventListener("click", (event) => {
    event.preventDefault();
    startOver({ page });
  });
}

// The second click of a double click would land on whatever the first has put there.
let clicked = null;
addEventListener("click", (event) => {
  if (event.detail > 1 && (event.target !== clicked || event.target.matches(".hit button"))) {
    event.stopPropagation();
    event.preventDefault();
  }
  if (event.detail === 1) clicked = event.target;
}, true);

addEventListener("click", ({ target }) => ($("#menu").open &&= Boolean(target.closest("#menu")) && !target.matches("button")));
const roomy = matchMedia("(min-width: 761px) and (min-height: 561px)");
(roomy.onchange = () => ($("#options").open = $("#filters").open = roomy.matches))();
startSession();
