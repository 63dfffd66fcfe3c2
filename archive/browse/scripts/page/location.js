// The stand-ins for location and top. The server has passed each use of them through _sheaf_.

// The archive's page is the real top. The frame in it is the top of the archived page.
const archivePage = self.top;
const realParent = self.parent;
let pageTop = self;
const hasArchivedParent = ({ parent }) => parent && parent !== archivePage && parent !== pageTop && parent.window === parent;
while (self.document && hasArchivedParent(pageTop)) pageTop = pageTop.parent;

const originalLocation = () => new URL(original(realLocation.href));
const leave = (reference, method) => realLocation[method](replayed(reference));

const standIn = Object.create(Object.getPrototypeOf(realLocation));
for (const part of ["href", "origin", "protocol", "host", "hostname", "port", "pathname", "search", "hash"]) {
  define(standIn, part, {
    enumerable: true,
    get: () => originalLocation()[part],
    set(value) {
      if (part === "href") realLocation.href = replayed(value);
      else if (part === "hash" || part === "search") realLocation[part] = value;
      else if (part !== "origin") leave(Object.assign(originalLocation(), { [part]: value }), "assign");
    },
  });
}
for (const [name, value] of Object.entries({
  assign: (reference) => leave(reference, "assign"),
  replace: (reference) => leave(reference, "replace"),
  reload: () => realLocation.reload(),
  toString: () => standIn.href,
  ancestorOrigins: Object.assign([], { item: () => null, contains: () => false }),
})) {
  define(standIn, name, { value, enumerable: true });
}

function* windowsIn(outer) {
  yield outer;
  for (let i = 0; i < outer.length; i++) yield* windowsIn(outer[i]);
}

// A sandboxed frame may steer only the frames within it. Others are asked to go by themselves.
function standInOf(other) {
  const isWithin = [...windowsIn(self)].includes(other);
  const steer = (reference, method) => {
    if (!isWithin) other.postMessage({ sheaf: "go", url: absolute(reference), target: "_self" }, "*");
    else if (method === "replace") other.location.replace(replayed(reference));
    else other.location.href = replayed(reference);
  };
  // Reading throws for a window of another origin, as it did.
  const current = () => new URL(original(other.location.href));
  const methods = {
    assign: (reference) => steer(reference),
    replace: (reference) => steer(reference, "replace"),
    reload: () => other.location.reload(),
    toString: () => current().href,
  };
  return new Proxy({}, {
    get: (_, part) => methods[part] ?? (typeof part === "string" ? current()[part] : undefined),
    set(_, part, value) {
      steer(part === "href" ? value : Object.assign(current(), { [part]: value }));
      return true;
    },
  });
}

const findWindow = (test) => self.document && [...windowsIn(pageTop)].find(test);

function runtime(value) {
  if (value === realLocation) return standIn;
  if (typeof value !== "object" || value === null || !self.document) return value;
  if (value === archivePage) return pageTop;
  const owner = findWindow((other) => other.location === value);
  return owner ? standInOf(owner) : value;
}

define(runtime, "location", { get: () => standIn, set: (reference) => (standIn.href = reference) });

// of returns an object whose location can be assigned to.
runtime.of = (value) => {
  if (value === self || value === self.document) return runtime;
  const owner = findWindow((other) => other === value);
  return owner ? { set location(reference) { standInOf(owner).href = reference; } } : value;
};

runtime.import = (importFromScript) => (specifier, options) =>
  importFromScript(String(specifier).startsWith(".") ? specifier : replayed(specifier), options);

// message takes the arguments of postMessage, and maps the origin for which it is meant.
runtime.message = (message, target, ...rest) => {
  const mapped = (origin) => (!webURL.test(origin) ? origin : inFolders ? "*" : new URL(replayed(origin)).origin);
  if (typeof target === "string") return [message, mapped(target), ...rest];
  return [message, target?.targetOrigin ? { ...target, targetOrigin: mapped(target.targetOrigin) } : target, ...rest];
};

// A frame's first document may take over the window of the blank one before it, with this script in it.
const documentSteps = [];
let ownDocument = self.document;
const forEachDocument = (step) => (documentSteps.push(step), step());
runtime.adopt = (newSettings) => {
  if (ownDocument === self.document) return;
  ownDocument = self.document;
  Object.assign(settings, newSettings);
  documentSteps.forEach((step) => step());
};

define(self, "_sheaf_", { value: runtime });
define(self, "origin", { value: site.origin, writable: true });
