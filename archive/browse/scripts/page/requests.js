// Leads the requests that scripts make into the archive.

const needsLogin = Boolean(settings.fontPass);
const requestURL = Object.getOwnPropertyDescriptor(Request.prototype, "url").get;

// Every Request is made by this constructor, so its URL is already mapped.
const mapRequest = ([wanted, ...rest]) => [wanted instanceof Request ? wanted : replayed(wanted), ...rest];
wrap(self, "Request", mapRequest);

const realFetch = self.fetch;
self.fetch = async function fetch(wanted, options) {
  const request = new Request(wanted, options);
  const isOurs = webURL.test(requestURL.call(request));
  return realFetch(request, needsLogin && isOurs ? { credentials: "include" } : undefined);
};

wrap(self.XMLHttpRequest?.prototype, "open", argument(1, replayed));
wrap(self.XMLHttpRequest?.prototype, "send", (values, request) => {
  if (needsLogin) request.withCredentials = true;
  return values;
});
wrap(self.Navigator?.prototype, "sendBeacon", argument(0, replayed));
wrap(self, "EventSource", ([url, options]) => [replayed(url), needsLogin ? { withCredentials: true } : options]);
wrap(self, "FontFace", argument(1, (source) => (typeof source === "string" ? withFontPass(replayedCSS(source)) : source)));
wrap(self, "importScripts", (urls) => urls.map(replayed));
wrap(self.Worklet?.prototype, "addModule", ([url, options]) => [replayed(url), { ...options, credentials: "include" }]);

for (const [kind, name] of [[Request, "url"], [Response, "url"], [self.XMLHttpRequest, "responseURL"], [MessageEvent, "origin"]]) {
  wrapProperty(kind, name, { read: original });
}

// The server sends most recorded headers under a prefix, where they can do no harm.
const withRecorded = (value, [name], get) => value ?? get("X-Archive-Orig-" + name);
wrapResult(Headers.prototype, "get", withRecorded);
wrapResult(self.XMLHttpRequest?.prototype, "getResponseHeader", withRecorded);

// The server puts this script into a worker's. For a worker made from a blob, that is done here.
const ownSource = () => `(${install})(${JSON.stringify(settings)});`;
const blobs = new Map();
const blobURL = URL.createObjectURL;
wrapResult(URL, "createObjectURL", (url, [blob]) => {
  if (blob instanceof Blob && /^$|script/.test(blob.type)) blobs.set(url, blob);
  return url;
});
wrap(URL, "revokeObjectURL", (values) => (blobs.delete(values[0]), values));

function workerURL(url) {
  const blob = blobs.get(String(url));
  return blob ? blobURL(new Blob([ownSource(), blob], { type: "text/javascript" })) : replayed(url);
}
const withLogin = (options) => (needsLogin && typeof options === "object" ? { ...options, credentials: "include" } : options);
for (const name of ["Worker", "SharedWorker"]) wrap(self, name, ([url, options]) => [workerURL(url), withLogin(options)]);

// No policy keeps these from other hosts.
for (const name of ["RTCPeerConnection", "webkitRTCPeerConnection"]) delete self[name];
