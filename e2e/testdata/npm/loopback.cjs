// @ts-check
// Preloaded into programs that would listen on every interface.
const { Server } = require("node:net");
const listen = Server.prototype.listen;

/** @this {import("node:net").Server} @param {...unknown} args */
Server.prototype.listen = function (...args) {
  if (typeof args[0] === "number" && typeof args[1] !== "string") args.splice(1, 0, "127.0.0.1");
  return Reflect.apply(listen, this, args);
};
