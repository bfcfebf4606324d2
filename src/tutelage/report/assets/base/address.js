// The view and its filters live in the address, after the #, so Back and reload keep them.

const address = () => Object.fromEntries(new URLSearchParams(location.hash.slice(1)));

const LASTING = ["course", "class"];

function hashOf(values) {
  const given = Object.entries(values).filter(([, value]) => value !== undefined);
  return `#${new URLSearchParams(given)}`;
}

/** The address of this view with some changes. An undefined value removes its key. */
const amended = (changes) => hashOf({ ...address(), ...changes });

/** The address of another view, of the same course and class. */
function elsewhere(view, values = {}) {
  const here = address();
  return hashOf({ ...Object.fromEntries(LASTING.map((key) => [key, here[key]])), view, ...values });
}

/** Change a filter, which sends every list back to its first page. Typing adds no history. */
function refine(changes, typed = false) {
  const pages = Object.keys(address()).filter((key) => key.startsWith("from-"));
  const hash = amended({ ...Object.fromEntries(pages.map((key) => [key, undefined])), ...changes });
  history[typed ? "replaceState" : "pushState"](null, "", hash);
  draw();
}
