// @ts-check
"use strict";
// Keeps the parts marked data-live as the gateway has them. Its stream says only that something has changed.

/** @param {string[]} kinds Those of the news that change this page. */
function keepLive(kinds) {
  const pause = document.getElementById("pause");
  /** @type {EventSource | undefined} */
  let stream;
  /** @type {WeakMap<Element, string>} */
  const shown = new WeakMap();
  let [due, busy, paused] = [false, false, false];

  /**
   * Adds new cards at the end, and moves none: the button under a finger stays that of the call which was read.
   * @param {Element} old
   * @param {Element} fresh
   */
  function merge(old, fresh) {
    const ids = new Set([...fresh.children].map((card) => card.id));
    for (const card of /** @type {HTMLCollectionOf<HTMLElement>} */ (old.children)) {
      card.inert = !ids.has(card.id);
      card.classList.toggle("settled", card.inert);
    }
    old.append(...[...fresh.children].filter((card) => !document.getElementById(card.id)));
  }

  /** @param {Document} page */
  function take(page) {
    document.title = document.title.replace(/^(\(\d+\) )?/, page.title.match(/^\(\d+\) /)?.[0] ?? "");
    for (const old of document.querySelectorAll("[data-live]")) {
      const fresh = page.getElementById(old.id);
      const selection = getSelection();
      if (!fresh || fresh.innerHTML === (shown.get(old) ?? old.innerHTML)) continue;
      if (old.getAttribute("data-live") === "keyed") {
        merge(old, fresh);
      } else if (old.matches(":active") || (selection?.isCollapsed === false && old.contains(selection.anchorNode))) {
        due = true; // after the click, or the copy
      } else {
        shown.set(old, fresh.innerHTML);
        refill(old, fresh);
      }
    }
  }

  async function refresh() {
    due = true;
    if (busy) return;
    for (busy = true; due && !paused && !document.hidden; ) {
      due = false;
      const started = performance.now();
      try {
        // A page that nothing changes needs only the count of what waits.
        const { status, page } = await fetchPage(kinds.length > 0 ? location.href : "/approvals", {});
        if (status === 401) warn("You are signed out, so this page is no longer live. Load it again to sign in.");
        else if (status === 200) take(page);
      } catch {
        // The stream fails too, and says so.
      }
      // However busy the gateway is, an open page takes a small part of its time.
      await new Promise((wake) => setTimeout(wake, Math.max(1000, 40 * (performance.now() - started))));
    }
    busy = false;
  }

  // A browser has few connections for one host, so a hidden page gives up its own.
  function listen() {
    stream?.close();
    if (document.hidden) return;
    const own = (stream = new EventSource("/events"));
    own.onopen = () => warn("");
    own.onmessage = (/** @type {MessageEvent<string>} */ news) => {
      if (news.data.split(" ").some((kind) => kind === "approvals" || kinds.includes(kind))) void refresh();
    };
    own.onerror = () => {
      setTimeout(() => own === stream && own.readyState !== EventSource.OPEN && warn("This page has lost touch with the gateway, or you are signed out. It may be out of date."), 3000);
      if (own.readyState === EventSource.CLOSED) setTimeout(() => own === stream && listen(), 5000);
    };
  }

  pause?.removeAttribute("hidden");
  pause?.addEventListener("click", () => {
    paused = !paused;
    pause.textContent = paused ? "Resume" : "Pause";
    void refresh();
  });
  document.addEventListener("visibilitychange", listen);
  if (kinds.length > 0) setInterval(refresh, 15000); // counts run out, and charts move on, with no news
  listen();
}

if (document.body.dataset.news !== undefined) keepLive(document.body.dataset.news.split(" ").filter(Boolean));
