// Is preloaded while the caches are warmed, and keeps a package manager from starting any program. No flag
// does: some versions build a dependency from git, or a linked folder, even when told to ignore scripts.
'use strict';
const processes = require('child_process');
const path = require('path');

function refuse() {
  throw new Error('No program may start while the caches are warmed.');
}

Object.assign(processes.ChildProcess.prototype, { spawn: refuse });
// The launcher starts npm and pnpm in this way, and they load this file in their turn.
if (path.dirname(process.argv[1] || '') !== path.join(__dirname, 'bin')) {
  Object.assign(processes, { spawnSync: refuse, execSync: refuse, execFileSync: refuse });
}
