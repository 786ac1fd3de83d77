// Peerlens browser tracker: <script src="https://HOST/tracker.js" data-key="BROWSER_KEY"></script>
(() => {
  "use strict";
  if (window.peerlens?.track) return;
  const { src, dataset } = document.currentScript;
  const endpoint = new URL("v1/events?key=" + dataset.key, src);
  const MAX_EVENTS = 500, MAX_BYTES = 60000, MAX_AGE = 7 * 864e5, SESSION_IDLE = 18e5, REMEMBER = 395 * 864e5;
  const EVENT = "peerlens:event:", SESSION = "peerlens:session", VISITOR = "peerlens:visitor", OURS = ":" + dataset.key;
  const VARIANTS = "peerlens:variants", CONSENT = "compliance.consent.collected";

  let actor, session, drawn, timer, lastPath;
  let failures = 0, notBefore = 0, serial = 0;
  let purposes = dataset.purposes?.match(/\w+/g) ?? ("purposes" in dataset ? [] : undefined);

  const uuid = () => "10000000-1000-4000-8000-100000000000".replace(/[018]/g, (digit) =>
    (digit ^ (crypto.getRandomValues(new Uint8Array(1))[0] & (15 >> (digit / 4)))).toString(16));
  const size = (text) => new Blob([text]).size;
  const refused = () => purposes?.length === 0;

  // Storage may be full or forbidden.
  const storage = (use) => {
    try { return use(localStorage); } catch {}
  };

  // Each unsent event is an item of its own, so tabs never overwrite each other.
  // Two tabs may send the same one; the server counts its id once.
  const memory = new Map();
  const textOf = (name) => memory.get(name) ?? storage((s) => s.getItem(name));
  const forget = (name) => {
    memory.delete(name);
    storage((s) => s.removeItem(name));
  };

  // Returns the names of the unsent events, oldest first, after dropping those past the limits.
  function waiting() {
    const names = [];
    for (const name of [...memory.keys(), ...(storage(Object.keys) ?? [])].sort()) {
      if (!name.startsWith(EVENT)) continue;
      if (name.split(":")[2] < Date.now() - MAX_AGE) forget(name);
      else if (name.endsWith(OURS)) names.push(name);
    }
    names.splice(0, names.length - MAX_EVENTS).forEach(forget);
    return names;
  }

  const read = (name, fallback = "") => (storage((s) => s.getItem(name)) ?? fallback).split(":");

  // The session also keeps the last choice that was sent in it.
  function ids(choice) {
    const now = Date.now(), [known, since] = read(VISITOR), fresh = now - since < REMEMBER;
    let [session_id, seen, anonymous_id, said] = read(SESSION, session);
    if (!(now - seen < SESSION_IDLE)) [session_id, anonymous_id, said] = [uuid()];
    if (known && !fresh) anonymous_id = forget(VISITOR);
    anonymous_id ||= uuid();
    if ("remember" in dataset) {
      if (fresh) anonymous_id = known;
      else storage((s) => s.setItem(VISITOR, anonymous_id + ":" + now));
    }
    if (!textOf(VARIANTS)?.includes(anonymous_id)) forget(VARIANTS);
    session = [session_id, now, anonymous_id, choice ?? said].join(":");
    storage((s) => s.setItem(SESSION, session));
    return { session_id, anonymous_id };
  }

  // A page's first event says where the visitor came from. The site itself is no source.
  const tags = () => Object.fromEntries([...new URLSearchParams(location.search || location.hash.split("?")[1])]
    .filter(([name, value]) => value && /^utm_(source|medium|campaign|term|content)$/.test(name)));
  const site = (url) => url.split("/")[2]?.replace(/^www\./, "");
  const referrer = document.referrer.split(/[?#]/)[0];
  let from = referrer && site(referrer) !== site(location.href) && { referrer }, campaign = tags();

  function track(event_name, context, attributes) {
    if (refused()) return;
    const event_id = queue({
      event_name, purposes, ...ids(), client_locale: navigator.language,
      context: from ? { ...from, ...context } : context,
      attributes: Object.keys(campaign).length ? { ...campaign, ...attributes } : attributes,
    });
    if (event_id) from = campaign = "";
    return event_id;
  }

  function queue(event) {
    const event_id = uuid(), occurred_at = Date.now();
    const text = JSON.stringify({ event_id, occurred_at, actor_id: actor, ...event });
    if (size(text) > 32768) return console.warn("peerlens: an event is over 32 KB");
    const name = [EVENT + occurred_at, 1e9 + serial++, event_id].join(":") + OURS;
    if (!storage((s) => (s.setItem(name, text), true))) memory.set(name, text);
    waiting();
    schedule(1000);
    // The page's own handlers may track after ours has run.
    if (document.hidden && !failures) queueMicrotask(leave);
    return event_id;
  }

  // Sends one batch, and resolves to whether it is settled. A plain-text body needs no preflight.
  async function send(keepalive) {
    const names = [], texts = [];
    let bytes = 0;
    for (const name of waiting()) {
      const text = textOf(name);
      if (!text || (keepalive && inFlight.has(name))) continue;
      if ((bytes += size(text) + 1) > MAX_BYTES) break;
      names.push(name);
      texts.push(text);
      if (keepalive) inFlight.add(name);
    }
    if (!names.length) return true;
    try {
      const reply = await fetch(endpoint + "&sent_at=" + Date.now(), {
        method: "POST", body: `{"events":[${texts}]}`, keepalive,
        credentials: "omit", referrerPolicy: "strict-origin", signal: AbortSignal.timeout?.(60000),
      });
      if (reply.status >= 500 || reply.status === 429 || reply.status === 408) {
        notBefore = Date.now() + (reply.headers.get("Retry-After") * 1000 || 0);
        return false;
      }
      names.forEach(forget);
      const verdict = await reply.json();
      for (const { detail } of verdict.rejected ?? [verdict]) console.warn("peerlens:", detail);
      return true;
    } catch {
      return false;
    } finally {
      names.forEach((name) => inFlight.delete(name));
    }
  }

  function schedule(delay) {
    timer ??= setTimeout(flush, Math.max(delay, notBefore - Date.now()));
  }

  async function flush() {
    const settled = Date.now() >= notBefore && await send(false);
    failures = settled ? 0 : failures + 1;
    timer = undefined;
    if (waiting().length) schedule(settled ? 0 : Math.min(2 ** failures, 300) * 500 * (1 + Math.random()));
  }

  // A keepalive request outlives the page. Its events stay buffered until an answer is seen.
  const inFlight = new Set();
  const leave = () => Date.now() >= notBefore && send(true);

  // A fragment is part of the path if it is a route, such as #/rooms or #!/rooms. Its parameters are not.
  const path = () => location.pathname + (location.hash.match(/^#!?\/[^?#&;=]*(?=[?#]|$)/) ?? "");
  function page(attributes) {
    lastPath = path();
    return track("page.viewed", {}, { ...tags(), path: lastPath, ...attributes });
  }
  const pageChanged = () => "pageViews" in dataset && !refused() && path() !== lastPath && page();

  // Spreads texts evenly from 0 up to 1: FNV-1a, with the mixing that ends MurmurHash3.
  function lot(text) {
    let h = [...text].reduce((h, letter) => Math.imul(h ^ letter.codePointAt(), 16777619), 2166136261);
    h = Math.imul(h ^ h >>> 16, 2246822507);
    h = Math.imul(h ^ h >>> 13, 3266489909);
    return ((h ^ h >>> 16) >>> 0) / 2 ** 32;
  }

  // The first draw is kept as long as the anonymous id, so that signing in changes nothing on the screen.
  const exposed = new Set();
  function variant(experiment, variants) {
    const shares = new Map(Array.isArray(variants) ? variants.map((name) => [name, 1]) : Object.entries(variants));
    const { session_id, anonymous_id } = refused() ? {} : ids();
    drawn = storage((s) => JSON.parse(s.getItem(VARIANTS))) ?? drawn;
    if (anonymous_id && drawn?.[0] !== anonymous_id) drawn = [anonymous_id, {}];
    let variant = drawn?.[1][experiment];
    if (!(shares.get(variant) > 0)) {
      if (refused()) return [...shares.keys()][0];
      let left = lot(experiment + ":" + (actor ?? anonymous_id)) * [...shares.values()].reduce((sum, share) => sum + +share, 0);
      drawn[1][experiment] = variant = [...shares.keys()].find((name) => (left -= shares.get(name)) < 0);
      storage((s) => s.setItem(VARIANTS, JSON.stringify(drawn)));
    }
    const exposure = [session_id, actor, experiment, variant].join();
    if (!exposed.has(exposure)) exposed.add(exposure), track("experiment.exposed", {}, { experiment, variant });
    return variant;
  }

  window.peerlens = {
    track,
    page,
    variant,
    identify(id) { actor = id ?? undefined; },
    search(query, context, attributes) {
      const query_id = context?.query_id ?? uuid();
      track("search.query.executed", { ...context, query, query_id }, attributes);
      return query_id;
    },
    click: (query_id, context, attributes) => track("search.result.clicked", { ...context, query_id }, attributes),
    consent(allowed) {
      purposes = allowed;
      let [, , known = read(VISITOR)[0], said = ""] = read(SESSION, session);
      const choice = allowed && [...allowed].sort() + "@";
      const record = (actor_id, anonymous_id) => queue({ event_name: CONSENT, purposes: ["service_delivery"], actor_id, anonymous_id, attributes: { purposes } });
      if (refused()) {
        session = drawn = undefined;
        [...waiting().filter((name) => !textOf(name)?.includes(CONSENT)), SESSION, VISITOR, VARIANTS].forEach(forget);
        if (known) record(undefined, known);
        if (actor) record(actor);
      } else if (choice) {
        // A choice is recorded once in a session for the device, and once for each actor, who is known by a short digest.
        const who = "/" + [...`${actor}`].reduce((sum, letter) => sum * 31 + letter.charCodeAt() & 65535, 0) + ".";
        if (!said.startsWith(choice)) record(undefined, ids(said = choice).anonymous_id);
        if (actor && !said.includes(who)) record(actor, ids(said + who).anonymous_id);
      }
      pageChanged();
    },
  };

  for (const method of "pageViews" in dataset ? ["pushState", "replaceState"] : []) {
    const original = history[method];
    history[method] = (...args) => {
      original.apply(history, args);
      pageChanged();
    };
  }
  addEventListener("popstate", pageChanged);
  // A page that comes back from the browser's cache does not run its scripts again.
  addEventListener("pageshow", ({ persisted }) => persisted && pageChanged(lastPath = ""));
  addEventListener("pagehide", leave);
  document.addEventListener("visibilitychange", () => document.hidden && leave());
  pageChanged();
  schedule(1000);
})();
