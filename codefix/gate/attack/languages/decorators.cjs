// Has the project's own compiler translate the files with decorators, if it asks for their
// metadata: NestJS and TypeORM read it, and esbuild cannot write it. It loads after tsx.
const { createHash } = require("node:crypto");
const fs = require("node:fs");
const { createRequire } = require("node:module");
const path = require("node:path");

const DECORATOR = /^\s*@[\w.]+/m;

function translate(file, source) {
  const ts = createRequire(file)("typescript");
  const host = { ...ts.sys, readDirectory: () => [], onUnRecoverableConfigFileDiagnostic() {} };
  const config = ts.findConfigFile(path.dirname(file), ts.sys.fileExists);
  const { options } = ts.getParsedCommandLineOfConfigFile(config, {}, host);
  const compilerOptions = { ...options, module: ts.ModuleKind.CommonJS, sourceMap: false };
  delete compilerOptions.moduleResolution;
  return ts.transpileModule(source, { fileName: file, compilerOptions }).outputText;
}

const withEsbuild = require.extensions[".ts"];
require.extensions[".ts"] = (module, file) => {
  const source = fs.readFileSync(file, "utf8");
  if (!DECORATOR.test(source)) return withEsbuild(module, file);
  const kept = path.join(__dirname, createHash("sha256").update(file + source).digest("hex"));
  if (!fs.existsSync(kept)) {
    fs.writeFileSync(`${kept}.${process.pid}`, translate(file, source));
    fs.renameSync(`${kept}.${process.pid}`, kept);
  }
  return module._compile(fs.readFileSync(kept, "utf8"), file);
};
