// @ts-check
// Completes the sign-in form. It never sends it: a link preview that runs scripts would then use the link up.
(() => {
  const token = /** @type {HTMLInputElement} */ (document.querySelector('input[name="token"]'));
  const form = /** @type {HTMLFormElement} */ (token.form);
  const query = new URLSearchParams(location.search);
  const next = query.get("next");

  /** @param {string} name @param {string} value */
  const add = (name, value) => form.append(Object.assign(document.createElement("input"), { type: "hidden", name, value }));

  const takeLink = () => {
    if (location.hash.length < 2) return;
    token.value = location.hash.slice(1);
    history.replaceState(null, "", location.pathname);
    form.classList.add("linked");
    form.querySelector("button")?.focus();
  };
  takeLink();
  addEventListener("hashchange", takeLink);
  add("next", next ?? "/");
  if (location.protocol === "https:") return;

  // The session's cookie is confined to the path of this key, which no other port can read.
  const kept = localStorage.getItem("sezwho-key");
  if (kept && next?.startsWith("/") && query.get("tried") !== kept) location.replace(`/b/${kept}${next}`);
  const key = kept ?? Array.from(crypto.getRandomValues(new Uint8Array(10)), (b) => b.toString(16).padStart(2, "0")).join("");
  add("key", key);
  form.addEventListener("submit", () => localStorage.setItem("sezwho-key", key));
})();
