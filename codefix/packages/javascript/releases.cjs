// Looks up many packages with npm's own settings and client. `npm view` takes one at a time.
"use strict";

const fs = require("node:fs");
const path = require("node:path");

const { wanted, fields, isFull, folder } = JSON.parse(process.argv.splice(2)[0]);
const onPath = process.env.PATH.split(":").map((one) => `${one}/npm`).filter(fs.existsSync);
const main = [
  ...onPath.map((one) => path.resolve(fs.realpathSync(one), "../../lib/npm.js")),
  path.resolve(process.execPath, "../../lib/node_modules/npm/lib/npm.js"),
].find(fs.existsSync);
if (!main) throw new Error("npm 8 or later is not installed beside Node.js");
const fromNpm = require("node:module").createRequire(main);

async function releases(options, name, range) {
  const { versions = {} } = await fromNpm("pacote").packument(name, options);
  return Object.values(versions)
    .filter((one) => fromNpm("semver").satisfies(one.version, range))
    .map((one) => Object.fromEntries(fields.map((field) => [field, one[field]])));
}

async function lookUp() {
  const npm = new (require(main))();
  await npm.load();
  const options = { ...npm.flatOptions, fullMetadata: isFull };
  const left = [...wanted.entries()];
  const work = async () => {
    while (left.length) {
      const [index, [name, range]] = left.pop();
      const answer = await releases(options, name, range).then(
        (found) => ({ releases: found }),
        (error) => ({ error: `${error.code ?? error.name}`, message: `${error.message}` }),
      );
      fs.writeFileSync(`${folder}/${index}.json`, JSON.stringify(answer));
    }
  };
  await Promise.all(Array.from({ length: 8 }, work));
}

lookUp().then(() => process.exit(0));
