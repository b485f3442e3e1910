// Building the page. Names, tags and paths only ever become text nodes.

export const $ = (selector, within = document) => within.querySelector(selector);

export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

export const button = (text, onclick, more = {}) => element("button", { type: "button", onclick, ...more }, text);
export const chip = (text, label, onclick) => button(text, onclick, { className: "chip", ariaLabel: label });

// A button that is truly disabled drops the keyboard's place.
export const enable = (control, isEnabled) => (control.ariaDisabled = String(!isEnabled));

// As replaceChildren, but what stays is not taken out, and so keeps its focus.
export function arrange(parent, children) {
  const [wanted, focused] = [new Set(children), document.activeElement];
  for (const child of [...parent.children]) if (!wanted.has(child)) child.remove();
  let next = parent.firstElementChild;
  for (const child of children) {
    if (child === next) next = next.nextElementSibling;
    else parent.insertBefore(child, next);
  }
  if (parent.contains(focused) && focused !== document.activeElement) focused.focus({ preventScroll: true });
}

export function saveFile(blob, name) {
  const link = element("a", { download: name, href: URL.createObjectURL(blob) });
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}

export function onFiles(input, opener, use) {
  opener.addEventListener("click", () => input.click());
  input.addEventListener("change", () => {
    if (input.files.length) use([...input.files]);
    input.value = "";
  });
}
