// @ts-check
let keep_going = 1;
let touched = 0;

/** @returns {number} */
function touch() {
  return ++touched;
}

/** @param {number} a @param {number} b @returns {number} */
function add(a, b) {
  const total = a + b; // @add
  return total;
}

/** @returns {number} */
function main() {
  const count = 3;
  const big = "x".repeat(200000) + "end";
  const pair = { left: 11, right: 22 };
  let result = add(count, 4); // @call
  result = add(result, 10); // @again
  console.log("result", result, process.argv.slice(2)); // @print

  let spins = 0;
  while (keep_going) spins++; // @loop
  return 7 + (big.length + pair.left + touched + touch.length) * 0;
}

process.exitCode = main();
