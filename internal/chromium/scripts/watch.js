// Runs before a page's own scripts, and notes whether they have more to do.
// It keeps its own references to what a page might replace.
(addedScript) => {
  "use strict";
  const { apply, construct, defineProperty } = Reflect;
  const { Proxy, String } = window;
  const listen = EventTarget.prototype.addEventListener;
  const then = Promise.prototype.then;

  // observe has a function tell of each call. To the page it still looks native.
  function observe(owner, name, onCall) {
    owner[name] = new Proxy(owner[name], {
      apply(original, self, args) {
        const result = apply(original, self, args);
        onCall(args, result, self);
        return result;
      },
    });
  }

  // A timer that a timer sets, several times over, is a loop and is not waited for.
  const DEEPEST_TIMER = 3;
  const timers = { __proto__: null };
  let depth = 0;
  for (const name of ["setTimeout", "setInterval"]) {
    window[name] = new Proxy(window[name], {
      apply(original, self, args) {
        const callback = args[0];
        if (typeof callback != "function") return apply(original, self, args);
        const ownDepth = depth + 1;
        args[0] = function (...values) {
          delete timers[id];
          depth = ownDepth;
          try {
            return apply(callback, this, values);
          } finally {
            depth = 0;
          }
        };
        const id = apply(original, self, args);
        if (ownDepth <= DEEPEST_TIMER) timers[id] = +args[1] || 0;
        return id;
      },
    });
  }
  for (const name of ["clearTimeout", "clearInterval"]) {
    observe(window, name, (args) => delete timers[args[0]]);
  }

  let unanswered = 0;
  const askedWorkers = new WeakSet();
  function ask(worker) {
    if (!askedWorkers.has(worker)) unanswered++;
    askedWorkers.add(worker);
  }
  function answer(worker) {
    if (askedWorkers.delete(worker)) unanswered--;
  }
  observe(Worker.prototype, "postMessage", (args, result, worker) => ask(worker));
  observe(Worker.prototype, "terminate", (args, result, worker) => answer(worker));
  window.Worker = new Proxy(Worker, {
    construct(original, args, subclass) {
      const worker = construct(original, args, subclass);
      ask(worker);
      apply(listen, worker, ["message", () => answer(worker)]);
      apply(listen, worker, ["error", () => answer(worker)]);
      return worker;
    },
  });
  for (const name of ["compile", "compileStreaming", "instantiate", "instantiateStreaming"]) {
    observe(WebAssembly, name, (args, promise) => {
      unanswered++;
      apply(then, promise, [() => unanswered--, () => unanswered--]);
    });
  }

  let hasRouter = false;
  let watchesScroll = false;
  const getAttribute = Element.prototype.getAttribute;
  const getCurrentScript = Object.getOwnPropertyDescriptor(Document.prototype, "currentScript").get;
  function isAddedScriptRunning() {
    const script = addedScript && apply(getCurrentScript, document, []);
    return script && apply(getAttribute, script, ["src"])?.includes(addedScript);
  }
  observe(EventTarget.prototype, "addEventListener", (args) => {
    if (isAddedScriptRunning()) return;
    const type = String(args[0]);
    hasRouter ||= type == "popstate" || type == "hashchange" || type == "navigate";
    watchesScroll ||= type == "scroll" || type == "scrollend";
  });
  observe(IntersectionObserver.prototype, "observe", () => (watchesScroll = true));

  let mutations = 0;
  new MutationObserver(() => mutations++).observe(document, { childList: true, subtree: true });

  // A page that tries to leave while it is parsed gets neither of these events.
  let isParsed = false;
  apply(listen, window, ["DOMContentLoaded", () => (isParsed = true), true]);

  // Printing would wait for a dialog. The proxy's policy stops forms too, but this leaves the parser running.
  window.print = () => {};
  HTMLFormElement.prototype.submit = () => {};

  const documentID = performance.timeOrigin;
  const find = Document.prototype.querySelector;
  defineProperty(window, Symbol.for("sheaf.activity"), {
    value(longestTimer) {
      let hasWork = unanswered > 0;
      for (const id in timers) hasWork ||= timers[id] <= longestTimer;
      const isLoaded = document.readyState == "complete";
      return {
        document: documentID,
        isParsed: isParsed || isLoaded,
        isLoaded,
        mutations,
        hasWork,
        hasScripts: !!apply(find, document, ["script, iframe, frame, [onload], meta[http-equiv=refresh i]"]),
        hasRouter: hasRouter || !!(window.onpopstate || window.onhashchange || window.navigation?.onnavigate),
        watchesScroll: watchesScroll || !!(window.onscroll || document.onscroll),
      };
    },
  });
}
