// Exchanges messages with the archive's page, and keeps them from archived scripts.

const orders = new Map();
const onOrder = (name, obey) => orders.set(name, obey);
const tell = (what, details) => archivePage.postMessage({ sheaf: what, ...details }, "*");

addEventListener("message", (event) => {
  if (!event.data?.sheaf) return;
  event.stopImmediatePropagation();
  orders.get(event.data.sheaf)?.(event.data, event.source);
});

// To the page, its frame is the outermost window.
if (self === pageTop && self !== archivePage) self.parent = self;
