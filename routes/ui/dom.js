// Every node is made here, from strings that become text nodes. Nothing is parsed as HTML, so a
// name or a label cannot become markup.

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Partial<HTMLElementTagNameMap[Tag]>} properties
 * @param {(Node | string)[]} children
 */
export function element(tag, properties = {}, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}

/** Users' text, kept from reordering its neighbours. @param {string} text */
export const userText = (text) => element("bdi", {}, text);

/** The children of a <dl>. @param {[string, Node | string][]} pairs */
export const definitions = (pairs) =>
  pairs.map(([term, value]) =>
    element("div", {}, element("dt", {}, term), element("dd", {}, value)),
  );

/**
 * @template {HTMLElement} Type
 * @param {string} id
 * @param {new () => Type} type
 */
export function byId(id, type) {
  const node = document.getElementById(id);
  if (!(node instanceof type)) throw new TypeError(`#${id} is not a ${type.name}`);
  return node;
}

/** Leaves equal text alone: a change would drop a selection, and be read aloud again.
 * @param {Element} node @param {string} text */
export function setText(node, text) {
  if (node.textContent !== text) node.textContent = text;
}

/** Shows the node with this text, or hides it for none. @param {HTMLElement} node @param {string} text */
export function showText(node, text) {
  setText(node, text);
  node.hidden = !text;
}
