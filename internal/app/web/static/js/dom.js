// Builds elements. A string child is always a text node; nothing here parses markup.

function build(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes ?? {})) {
    if (value === undefined || value === null || value === false) continue;
    if (name.startsWith('on')) element.addEventListener(name.slice(2), value);
    else if (name === 'style') Object.entries(value).forEach(([property, text]) => element.style.setProperty(property, text));
    else element.setAttribute(name, value === true ? 'true' : value);
  }
  return put(element, children);
}

/** Replaces an element's children. Arrays are flattened; false, null and '' are left out. */
export function put(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter(child => child || child === 0));
  return element;
}

/** Returns an HTML element. The tag may carry classes, as in 'div.card.rows'. */
export function h(tag, attributes, ...children) {
  const [name, ...classes] = tag.split('.');
  const element = build(document.createElement(name), attributes, children);
  if (classes.length) element.classList.add(...classes);
  return element;
}

/** Returns an SVG element. */
export function svg(tag, attributes, ...children) {
  return build(document.createElementNS('http://www.w3.org/2000/svg', tag), attributes, children);
}

/** Lets keys move the focus among items, of which Tab stops at one. Steps maps a key to its move. */
export function rove(items, steps, first = items[0]) {
  items.forEach((item, i) => {
    item.tabIndex = item === first ? 0 : -1;
    item.addEventListener('focus', () => items.forEach(other => { other.tabIndex = other === item ? 0 : -1; }));
    item.addEventListener('keydown', event => {
      const step = { Home: -items.length, End: items.length, ...steps }[event.key];
      if (!step || event.altKey || event.ctrlKey || event.metaKey) return;
      event.preventDefault();
      items[Math.max(0, Math.min(items.length - 1, i + step))].focus();
    });
  });
}

/** Marks one of several items as the current one. */
export function markCurrent(items, current) {
  items.forEach(item => (item === current ? item.setAttribute('aria-current', 'true') : item.removeAttribute('aria-current')));
}
