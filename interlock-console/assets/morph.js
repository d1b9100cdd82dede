// Brings a part of the page up to date in place. An element that stays is never replaced, so the
// focus, the caret, a selection, what was typed and the scroll position all stay too.

/** @param {Node} node */
const idOf = (node) => (node instanceof Element ? node.id : "");

/**
 * @param {Element} current
 * @param {Element} fresh
 */
function copyAttributes(current, fresh) {
  for (const name of current.getAttributeNames()) {
    // The reader opened it.
    if (!fresh.hasAttribute(name) && name !== "open") current.removeAttribute(name);
  }
  for (const { name, value } of fresh.attributes) {
    if (current.getAttribute(name) !== value) current.setAttribute(name, value);
  }
}

/**
 * @param {Node} current
 * @param {Node} fresh
 */
function update(current, fresh) {
  if (!(current instanceof Element && fresh instanceof Element)) {
    if (current.nodeValue !== fresh.nodeValue) current.nodeValue = fresh.nodeValue;
  } else if (!fresh.hasAttribute("data-own") && !current.isEqualNode(fresh)) {
    copyAttributes(current, fresh);
    morph(current, fresh);
  }
}

/**
 * Makes the children of `current` like those of `fresh`. One with an id is matched by that, and any
 * other by its place. An element with `data-own` is filled by the script or the reader, and left alone.
 * @param {Node} current
 * @param {Node} fresh
 */
export function morph(current, fresh) {
  const wanted = [...fresh.childNodes];
  const wantedIds = new Set(wanted.map(idOf));
  /** @type {Map<string, ChildNode>} */
  const kept = new Map();
  for (const child of [...current.childNodes].filter(idOf)) {
    if (wantedIds.has(idOf(child))) kept.set(idOf(child), child);
    else child.remove();
  }

  let next = current.firstChild;
  const dropNext = () => {
    const dropped = next;
    next = next?.nextSibling ?? null;
    dropped?.remove();
  };
  for (const child of wanted) {
    const match = idOf(child) ? kept.get(idOf(child)) : next && !idOf(next) ? next : undefined;
    if (!match || match.nodeName !== child.nodeName) {
      current.insertBefore(child, next);
      continue;
    }
    // Moving an element would take the focus from it, so what stands before it goes instead.
    while (next && next !== match && !idOf(next)) dropNext();
    if (next === match) next = match.nextSibling;
    else current.insertBefore(match, next);
    update(match, child);
  }
  while (next) dropNext();
}
