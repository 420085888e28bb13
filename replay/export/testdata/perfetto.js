// Loads a trace in Perfetto's own trace processor, and prints the answers to
// queries as a JSON list of lists. Each query must give one column of text.
//
//	node perfetto.js FOLDER TRACE QUERY...
//
// FOLDER holds engine_bundle.js and trace_processor.wasm of Perfetto's web UI.
// They expect a web worker, and speak protocol buffers over a message port.
const fs = require("fs");
const path = require("path");
const vm = require("vm");

const [folder, tracePath, ...queries] = process.argv.slice(2);

const worker = { location: { href: "" } };
Object.assign(globalThis, {
  self: worker,
  importScripts() {},
  XMLHttpRequest: class {
    open(_, name) { this.response = fs.readFileSync(path.join(folder, name)); }
    send() {}
  },
});
console.log = console.warn; // standard output is for the answers
vm.runInThisContext(fs.readFileSync(path.join(folder, "engine_bundle.js"), "utf8"));

const varint = (n) => (n < 128 ? [n] : [(n & 127) | 128, ...varint(n >>> 7)]);
const bytesField = (id, bytes) => Buffer.concat([Buffer.from([...varint((id << 3) | 2), ...varint(bytes.length)]), bytes]);

// fields returns the length-delimited fields of an id in some messages.
function fields(messages, id) {
  const found = [];
  for (const message of messages) {
    let at = 0;
    const next = () => (message[at] < 128 ? message[at++] : (message[at++] & 127) + 128 * next());
    while (at < message.length) {
      const key = next();
      const n = next();
      if ((key & 7) !== 2) continue;
      if (key >> 3 === id) found.push(message.subarray(at, at + n));
      at += n;
    }
  }
  return found;
}

let replies = [];
const port = { postMessage: (bytes) => replies.push(Buffer.from(bytes)) };

// call makes one request, and returns the results, each of which may have an error in field 2.
function call(method, argument, resultId) {
  replies = [];
  port.onmessage({ data: bytesField(1, Buffer.concat([Buffer.from([2 << 3, method]), argument])) });
  const results = fields(fields([Buffer.concat(replies)], 1), resultId);
  const error = fields(results, 2).join("");
  if (error) throw new Error(error);
  return results;
}

setImmediate(() => {
  worker.onmessage({ data: port });
  call(1, bytesField(101, fs.readFileSync(tracePath)), 201);
  call(2, Buffer.alloc(0), 0);
  const answers = queries.map((sql) => {
    const batches = fields(call(3, bytesField(103, bytesField(1, Buffer.from(sql))), 203), 3);
    return fields(batches, 5).flatMap((cells) => cells.toString().split("\0").slice(0, -1));
  });
  process.stdout.write(JSON.stringify(answers));
});
