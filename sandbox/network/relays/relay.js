// Joins ports of the loopback to unix sockets, in one process. See start.sh.
const fs = require("fs");
const net = require("net");
const { basename } = require("path");

function join(path, client) {
  const server = net.connect({ path, allowHalfOpen: true });
  client.setNoDelay();
  client.on("error", () => server.destroy()).pipe(server);
  server.on("error", () => client.destroy()).pipe(client);
}

function listen(host, path) {
  return new Promise((resolve, reject) =>
    net
      .createServer({ allowHalfOpen: true }, (client) => join(path, client))
      .on("error", reject)
      .listen(Number(basename(path, ".sock")), host, resolve),
  );
}

async function main() {
  for (const path of process.argv.slice(2)) {
    await listen("127.0.0.1", path);
    await listen("::1", path).catch(() => {});
  }
  fs.writeSync(1, "ready");
  for (const output of [1, 2]) {
    fs.closeSync(output);
    fs.openSync("/dev/null", "w");
  }
}

main().catch((error) => {
  fs.writeSync(2, error.message);
  process.exit(1);
});
