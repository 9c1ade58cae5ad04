// Answers HTTP on a port, and adds the first line of each request to a file. See run.sh.
const fs = require("fs");
const net = require("net");

const [port, log] = process.argv.slice(2);

function answer(client) {
  client.once("data", (request) => {
    fs.appendFileSync(log, `${String(request).split(/[\r\n]/)[0]}\n`);
    client.end("HTTP/1.0 200 OK\r\nContent-Length: 2\r\n\r\n{}");
  });
}

// The sandbox has no interface but its loopback.
net.createServer(answer).listen(Number(port), () => {
  process.on("uncaughtException", () => {});
  fs.writeSync(1, "ready");
  fs.closeSync(1);
  fs.closeSync(2);
  fs.openSync("/dev/null", "w");
  fs.openSync("/dev/null", "w");
});
