// Makes elements. Strings become text nodes, so nothing that the page shows is ever read as HTML.

/** @typedef {Node | string | false | null | undefined} Child */

/**
 * @param {string} selector a tag and its classes, such as "button.primary"
 * @param {Record<string, any>} [properties]
 * @param {...(Child | Child[])} children
 * @returns {any}
 */
export function el(selector, properties = {}, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = Object.assign(document.createElement(tag), properties);
  element.classList.add(...classes.filter(Boolean));
  return fill(element, ...children);
}

/**
 * @template {Element} T
 * @param {T} element
 * @param {...(Child | Child[])} children
 */
export function fill(element, ...children) {
  element.replaceChildren(.../** @type {(Node | string)[]} */ (children.flat().filter(Boolean)));
  return element;
}

/**
 * A button whose action's failure is shown to the user.
 * @param {string} label
 * @param {() => any} action
 * @returns {HTMLButtonElement}
 */
export function button(label, action, style = "") {
  return el(`button.${style}`, { onclick: () => attempt(action) }, label);
}

/** @param {() => any} action */
export async function attempt(action) {
  try {
    await action();
  } catch (error) {
    notify(messageOf(error));
  }
}

/** @param {unknown} error */
export const messageOf = (error) => (error instanceof Error ? error.message : String(error));

/** @param {string} message "" takes the notice away */
export function notify(message) {
  const notice = /** @type {HTMLElement} */ (document.getElementById("notice"));
  fill(notice, el("span", {}, message), button("Dismiss", () => notify(""))).hidden = !message;
}

/** @param {string} text */
export const empty = (text) => el("p.empty", {}, text);

/**
 * The address of a view.
 * @param {string} view
 * @param {Record<string, string>} [query]
 */
export const route = (view, query = {}) => `#${new URLSearchParams({ view, ...query })}`;

/**
 * Asks before something that cannot be taken back.
 * @param {string} question
 * @param {string} label
 * @returns {Promise<boolean>}
 */
export function confirmed(question, label) {
  const dialog = el("dialog", {}, el("p", {}, question),
    el("div.row", {}, button("Cancel", () => dialog.close()), button(label, () => dialog.close("yes"), "danger")));
  document.body.append(dialog);
  dialog.showModal();
  return new Promise((resolve) => dialog.addEventListener("close", () => {
    dialog.remove();
    resolve(dialog.returnValue === "yes");
  }));
}

/**
 * Fills an element with what is being fetched, or with why that failed. Of overlapping calls, the last wins.
 * @param {Element} element
 * @param {() => Promise<Child | Child[]>} make
 */
export async function fillLater(element, make) {
  const turn = {};
  turns.set(element, turn);
  const content = await make().catch((error) => el("pre.error", {}, messageOf(error)));
  if (turns.get(element) === turn) fill(element, content);
}

const turns = new WeakMap();
