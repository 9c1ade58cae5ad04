// Yarn 1 has no option to only resolve, but lets each later step of an install be replaced.
"use strict";

const skip = async () => {};
global.experimentalYarnHooks = { fetchStep: skip, linkStep: skip, pnpStep: skip, buildStep: skip };
