// The only way in which this page makes elements. Strings become text nodes, never markup.

const present = (child) => child !== null && child !== undefined && child !== false && child !== "";
const flatten = (children) => children.flat(Infinity).filter(present);

/** `h("a.name", { href }, "text", child)`. An attribute named onEVENT is a listener. */
export function h(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  if (classes.length) element.className = classes.join(" ");
  const attributes = children[0]?.constructor === Object ? children.shift() : {};
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (value === true) element.setAttribute(name, "");
    else if (value === "" || present(value)) element.setAttribute(name, value);
  }
  for (const child of flatten(children)) element.append(child);
  return element;
}

/** Gives `parent` these children. What is unchanged stays, with its focus and its selection. */
export function update(parent, ...children) {
  const fresh = [...h("div", children).childNodes];
  const stale = [...parent.childNodes];
  fresh.forEach((node, index) => {
    const old = stale[index];
    if (!old) parent.append(node);
    else if (old.isEqualNode(node)) return;
    else if (differsOnlyWithin(old, node)) update(old, [...node.childNodes]);
    else old.replaceWith(node);
  });
  for (const old of stale.slice(fresh.length)) old.remove();
}

// A button with another label has another listener.
const differsOnlyWithin = (old, node) =>
  old instanceof HTMLElement &&
  old.tagName !== "BUTTON" &&
  old.cloneNode().isEqualNode(node.cloneNode());

export function setTitle(...parts) {
  document.title = [...parts, "sandkeep"].join(" · ");
}
