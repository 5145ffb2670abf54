#!/usr/bin/env node
// Starts the command from its one-file build (scripts/build-command.js). This is CommonJS, since
// starting Node's loader of ES modules would slow every short command.
import type * as Built from './program.js' with { 'resolution-mode': 'import' };

const words = process.argv.slice(2);
while (/^(?:-C|--engagement|--store)$/.test(words[0] ?? '')) words.splice(0, 2);
const isQuick = words[0] === 'check' || words[0] === 'hook';

const built: typeof Built = require(isQuick ? './quick.cjs' : './remit.cjs');
void built.start(built.buildProgram());
