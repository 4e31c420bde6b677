// Calls the server with the token from the printed address.

/** Moves the token out of the address, and so out of bookmarks. */
export function takeToken() {
  const token = new URLSearchParams(location.hash.slice(1)).get("token");
  if (token) {
    sessionStorage.setItem("token", token);
    history.replaceState(null, "", "/");
  }
}

/**
 * @param {string} name
 * @param {object} [body]
 * @returns {Promise<any>}
 */
export async function call(name, body = {}) {
  const headers = { Authorization: `Bearer ${sessionStorage.getItem("token")}`, "Content-Type": "application/json" };
  const response = await fetch(`api/${name}`, { method: "POST", headers, body: JSON.stringify(body) }).catch(() => {
    throw new Error("weir ui does not answer. Is it still running?");
  });
  if (!response.ok) throw new Error((await response.text()).trim());
  return response.json();
}

/**
 * Returns a function that runs an action once the calls to it have paused.
 * @param {() => any} action
 * @param {AbortSignal} signal
 */
export function afterPause(action, signal) {
  let timer = 0;
  return () => {
    clearTimeout(timer);
    timer = setTimeout(() => signal.aborted || action(), 200);
  };
}
