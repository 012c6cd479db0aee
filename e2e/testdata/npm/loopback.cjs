// @ts-check
// Preloaded into programs that would listen on every interface. It steps in below
// listen, which would look a host up and so return before it has a port.
const { Server } = require("node:net");
const bind = Reflect.get(Server.prototype, "_listen2");

/** @this {import("node:net").Server} @param {string | null} address @param {number} port @param {number} family @param {...unknown} rest */
function bindLoopback(address, port, family, ...rest) {
  return Reflect.apply(bind, this, address ? [address, port, family, ...rest] : ["127.0.0.1", port, 4, ...rest]);
}
Reflect.set(Server.prototype, "_listen2", bindLoopback);
