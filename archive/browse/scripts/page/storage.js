// Cookies and storage. Where the browser denies them, stand-ins last as long as the page.

function isDenied(name) {
  try {
    return !self[name];
  } catch {
    return true;
  }
}

class PageStorage {
  get length() { return Object.keys(this).length; }
  key(index) { return Object.keys(this)[index] ?? null; }
  getItem(key) { return Object.hasOwn(this, key) ? String(this[key]) : null; }
  setItem(key, value) { this[key] = String(value); }
  removeItem(key) { delete this[key]; }
  clear() { Object.keys(this).forEach((key) => delete this[key]); }
}

function keepCookiesInPage() {
  const cookies = new Map();
  define(Document.prototype, "cookie", {
    get: () => [...cookies.values()].join("; "),
    set(text) {
      const pair = String(text).split(";")[0].trim();
      const name = pair.split("=")[0];
      const expires = /;\s*expires=([^;]*)/i.exec(text);
      const hasExpired = /;\s*max-age=(0|-)/i.test(text) || (expires && Date.parse(expires[1]) < Date.now());
      if (hasExpired) cookies.delete(name);
      else cookies.set(name, pair);
    },
  });
}

if (inFolders || !isSecureContext) {
  keepCookiesInPage();
} else {
  // In a frame of another site, only a partitioned cookie is always kept. A domain would share it with other sites.
  const forThisHost = (text) => String(text).replace(/;\s*(domain|samesite|secure|partitioned)\b[^;]*/gi, "") + "; Secure; SameSite=None; Partitioned";
  wrapProperty(Document, "cookie", { write: forThisHost });
}

if (isDenied("localStorage")) {
  for (const name of ["localStorage", "sessionStorage"]) define(self, name, { value: new PageStorage() });
  for (const name of ["indexedDB", "caches"]) delete self[name];
}

// The server refuses service workers, and in a sandbox even asking for them throws.
if (inFolders) delete Navigator.prototype.serviceWorker;
wrap(self.ServiceWorkerContainer?.prototype, "register", argument(0, replayed));
