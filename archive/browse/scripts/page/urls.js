// Maps original URLs to the archive's and back. The labels are those of package replayhost.

const site = new URL(settings.url);
const realLocation = self.location;
// Sites are folders of the archive's host if there is a prefix, and otherwise hosts below a domain.
const inFolders = Boolean(settings.prefix);
const webURL = /^https?:\/\//;
const MAX_LABEL = 63;

const escapeHost = (name) =>
  name.replace(/[^a-pr-z0-9]/g, (c, at) => {
    const isLast = at === name.length - 1;
    if (c === "." && !isLast) return "-";
    if (c === "q" || (c === "-" && !isLast)) return "q" + c;
    return "q" + c.charCodeAt(0).toString(16).padStart(2, "0");
  });

const unescapeHost = (text) =>
  text.replace(/q([q-])|q([0-9a-f]{2})|-/g, (_, itself, code) => itself ?? (code ? String.fromCharCode(parseInt(code, 16)) : "."));

function hashOf(name) {
  let sum = 0xcbf29ce484222325n;
  for (const c of name) sum = BigInt.asUintN(64, (sum ^ BigInt(c.charCodeAt(0))) * 0x100000001b3n);
  return sum.toString(36);
}

// A label with a hash cannot be read, so each that is made is remembered.
const hashedSites = new Map();

function labelOf({ protocol, hostname, port, origin }) {
  let start = `${settings.token}-${protocol === "https:" ? "s" : "h"}${port}`;
  const plain = start + "-" + escapeHost(hostname);
  if (plain.length <= MAX_LABEL) return plain;
  start += `x${hashOf(hostname)}-`;
  let end = hostname.replace(/^\.+|\.+$/g, "").replace(/^www\d*\./, "").split(".").reverse().join(".");
  while ((start + escapeHost(end)).length > MAX_LABEL || end.endsWith(".")) end = end.slice(0, -1);
  hashedSites.set(start + escapeHost(end), origin);
  return start + escapeHost(end);
}

function siteOfLabel(label) {
  const [, scheme, port, host] = /^\w+-\w+-([hs])(\d*)-(.+)$/.exec(label) ?? [];
  if (!host) return hashedSites.get(label);
  return `${scheme === "s" ? "https" : "http"}://${unescapeHost(host)}${port && ":" + port}`;
}

const rootOf = (url) => (inFolders ? settings.prefix + url.origin : `${settings.scheme}://${labelOf(url)}.${settings.domain}`);
const ownRoot = rootOf(site);
const archiveHost = inFolders && new URL(settings.prefix).host;

// original takes any value, and changes only an absolute URL of the archive's.
function original(value) {
  if (typeof value !== "string") return value;
  if (inFolders) return value.startsWith(settings.prefix) ? value.slice(settings.prefix.length) : value;
  const [, label, domain, rest] = /^https?:\/\/([^./]+)\.([^/?#]+)(.*)$/s.exec(value) ?? [];
  const origin = domain === settings.domain && siteOfLabel(label);
  return origin ? origin + rest : value;
}

const baseURI = self.document && Object.getOwnPropertyDescriptor(Node.prototype, "baseURI").get;
const realBase = () => (baseURI ? baseURI.call(document) : realLocation.href);

function originalBase() {
  const base = original(realBase());
  return webURL.test(base) ? base : site.href;
}

// A reference that stays in its site needs no mapping, unless sites are folders.
const needsMapping = inFolders ? /^(https?:|[/\\]|\.\.\/)/i : /^(https?:|[/\\]{2})/i;

// replayed returns the reference that leads to the same place in the archive.
function replayed(reference) {
  if (reference === null || reference === undefined) return reference;
  const text = String(reference).trim();
  if (!needsMapping.test(text) || original(text) !== text) return reference;
  if (!URL.canParse(text, originalBase())) return reference;
  const url = new URL(text, originalBase());
  url.username = url.password = "";
  const rest = url.href.slice(url.origin.length);
  // Some scripts get hold of the archive's own host name, and take it for theirs.
  if (url.host === archiveHost) {
    const ours = new URL(settings.prefix).origin + rest;
    return ours.startsWith(settings.prefix) ? ours : ownRoot + rest;
  }
  if (!inFolders && url.host.endsWith("." + settings.domain)) return `${settings.scheme}://${url.host}${rest}`;
  return rootOf(url) + rest;
}

// absolute returns the archive's URL for any reference.
const absolute = (reference) => new URL(replayed(reference), realBase()).href;

// Browsers send no login with a font, so its URL carries a pass that opens only fonts.
function withFontPass(rule) {
  if (!settings.fontPass) return rule;
  return rule.replace(/(url\(\s*["']?)(?!data:|blob:|["'\s])([^"')#\s]+)/gi, (whole, before, url) =>
    url.includes("_sheaf_font=") ? whole : `${before}${url}${url.includes("?") ? "&" : "?"}_sheaf_font=${settings.fontPass}`);
}

const replayedCSS = (css) =>
  String(css)
    .replace(/(url\(\s*["']?|@import\s*["'])((?:https?:|\/)[^"')\s]*)/gi, (_, before, url) => before + replayed(url))
    .replace(/@font-face\s*\{[^}]*/gi, withFontPass);
