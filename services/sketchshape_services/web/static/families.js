// Versions of one shape in other paint, as one card that opens.

const opened = new Set();
const listeners = [];

export const onFamily = (listener) => listeners.push(listener);
export const closeFamilies = () => opened.clear();

export function toggleFamily(family) {
  if (!opened.delete(family)) opened.add(family);
  for (const listener of listeners) listener();
}

// Each family stands where its first member does. That one has `versions`, their number, and the rest follow if it is open.
export function folded(items) {
  const families = Map.groupBy(items, (item) => item.family || item);
  return [...families].flatMap(([family, [first, ...others]]) => {
    if (!others.length) return [first];
    const isOpen = opened.has(family);
    return [{ ...first, versions: others.length + 1, isOpen }, ...(isOpen ? others.map((other) => ({ ...other, good: first.good, isOpen })) : [])];
  });
}
