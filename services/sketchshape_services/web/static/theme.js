// The chosen theme. It is no module, so that it runs before the first paint.

document.documentElement.dataset.theme = localStorage.getItem("sketchshape-theme") ?? "";
addEventListener("DOMContentLoaded", () => {
  const choice = document.querySelector("#theme");
  if (!choice) return;
  choice.value = document.documentElement.dataset.theme;
  choice.addEventListener("change", () => {
    localStorage.setItem("sketchshape-theme", (document.documentElement.dataset.theme = choice.value));
    dispatchEvent(new Event("themechange"));
  });
});
