// Fetches the page again every few seconds, and changes only what differs. So a selection, a
// tooltip or a table's scroll position stays as it is.
"use strict";
const INTERVAL_MS = 2000, TIMEOUT_MS = 10000;

function update(old, fresh) {
  if (old.isEqualNode(fresh)) return;
  const isAlike = old.cloneNode().isEqualNode(fresh.cloneNode()) &&
    old.childNodes.length === fresh.childNodes.length;
  if (!isAlike) return old.replaceWith(fresh);
  [...fresh.childNodes].forEach((child, i) => update(old.childNodes[i], child));
}

async function refresh() {
  const reply = await fetch(location.href, {signal: AbortSignal.timeout(TIMEOUT_MS)});
  if (!reply.ok) throw new Error(reply.statusText);
  const page = new DOMParser().parseFromString(await reply.text(), "text/html");
  update(document.querySelector("main"), page.querySelector("main"));
  document.title = page.title;
}

async function keepFresh() {
  if (!document.hidden) {
    const isFresh = await refresh().then(() => true, () => false);
    document.getElementById("away").hidden = isFresh;
    document.body.classList.toggle("is-stale", !isFresh);
  }
  setTimeout(keepFresh, INTERVAL_MS);
}

setTimeout(keepFresh, INTERVAL_MS);
