// Helpers that change the arguments or results of the browser's own functions.

const define = (owner, name, property) => Object.defineProperty(owner, name, { configurable: true, ...property });

// wrap passes a function's or a constructor's arguments through change.
function wrap(owner, name, change) {
  if (!owner?.[name]) return;
  owner[name] = new Proxy(owner[name], {
    apply: (target, object, values) => Reflect.apply(target, object, change(values, object)),
    construct: (target, values, kind) => Reflect.construct(target, change(values), kind),
  });
}

const argument = (place, change) => (values) => values.map((value, i) => (i === place && value != null ? change(value) : value));

// wrapResult passes a method's result through change, with a way to call it again.
function wrapResult(owner, name, change) {
  if (!owner?.[name]) return;
  owner[name] = new Proxy(owner[name], {
    apply: (target, object, values) => change(Reflect.apply(target, object, values), values, target.bind(object)),
  });
}

// wrapProperty takes a class, and changes for the value that is read and the one that is written.
function wrapProperty(kind, name, { read, write }) {
  const property = kind && Object.getOwnPropertyDescriptor(kind.prototype, name);
  if (!property?.get) return;
  const wrapped = { ...property };
  if (read) wrapped.get = function () { return read(property.get.call(this), this); };
  if (write && property.set) wrapped.set = function (value) { property.set.call(this, write(value, this)); };
  Object.defineProperty(kind.prototype, name, wrapped);
}
