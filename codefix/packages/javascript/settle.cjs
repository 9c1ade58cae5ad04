// Readies a finished install for being mounted, read-only, in other checkouts.
"use strict";

const fs = require("node:fs");
const path = require("node:path");

const { packages, mark, caches, scratch } = JSON.parse(process.argv[2]);

function manifestIn(folder) {
  try {
    return JSON.parse(fs.readFileSync(`${folder}/package.json`, "utf8")) ?? {};
  } catch {
    return {};
  }
}

function link(place, target) {
  if (fs.lstatSync(place, { throwIfNoEntry: false })) return;
  fs.mkdirSync(path.dirname(place), { recursive: true });
  fs.symlinkSync(target, place);
}

// The folders of the packages in a node_modules at any depth, without following a link.
function* installedIn(modules) {
  if (!fs.lstatSync(modules, { throwIfNoEntry: false })?.isDirectory()) return;
  for (const entry of fs.readdirSync(modules, { withFileTypes: true })) {
    const folder = `${modules}/${entry.name}`;
    if (!entry.isDirectory()) continue;
    const holdsPackages = /^[@.][^@]*$/.test(entry.name); // a scope, or pnpm's .pnpm
    if (holdsPackages) yield* installedIn(folder);
    else yield* [folder, ...installedIn(`${folder}/node_modules`)];
  }
}

function loadedFrom(folder, name) {
  if (fs.existsSync(`${folder}/node_modules/${name}`)) return `${folder}/node_modules/${name}`;
  return folder === "/" ? undefined : loadedFrom(path.dirname(folder), name);
}

// pnpm and Yarn copy a `file:` dependency, and here that is a manifest without its code.
function replaceByLink(copy) {
  const manifest = manifestIn(copy);
  const source = manifest[mark];
  if (!packages.includes(source)) return;
  const { dependencies, optionalDependencies, peerDependencies } = manifest;
  const nested = `${copy}/node_modules`;
  if (fs.existsSync(nested) && !fs.existsSync(`${source}/node_modules`)) {
    fs.renameSync(nested, `${source}/node_modules`);
  }
  for (const name of Object.keys({ ...dependencies, ...optionalDependencies, ...peerDependencies })) {
    const found = loadedFrom(copy, name);
    if (found && !found.startsWith(nested)) link(`${source}/node_modules/${name}`, found);
  }
  fs.rmSync(copy, { recursive: true });
  link(copy, source);
}

const modules = packages.map((folder) => `${folder}/node_modules`);
const installed = packages.length > 1 ? modules.flatMap((one) => [...installedIn(one)]) : [];
installed.reverse().forEach(replaceByLink); // the innermost first
for (const folder of modules.filter((one) => fs.existsSync(one))) {
  for (const name of caches) {
    fs.rmSync(`${folder}/${name}`, { recursive: true, force: true });
    link(`${folder}/${name}`, scratch);
  }
}
