#!/usr/bin/env node
// Is `pnpm` and `yarn` in a sandbox. It runs the version that the project asks for, from the worker's npm registry.
'use strict';
const { spawnSync } = require('child_process');
const fs = require('fs');
const os = require('os');
const path = require('path');

const manager = path.basename(__filename);
const home = path.dirname(__dirname);
const { env } = process;

/** @param {string} file @returns {string} its text, or "" */
function read(file) {
  try {
    return fs.readFileSync(file, 'utf8');
  } catch {
    return '';
  }
}

/** @param {string} dir @returns {string | undefined} the major version that reads the folder's lockfile */
function lockfileVersion(dir) {
  if (manager === 'pnpm') {
    const format = Number(/^lockfileVersion: ['"]?([\d.]+)/m.exec(read(`${dir}/pnpm-lock.yaml`))?.[1]);
    return format ? (format < 5.4 ? '6' : format < 6 ? '7' : format < 7 ? '8' : '10') : undefined;
  }
  const lockfile = read(`${dir}/yarn.lock`);
  const format = Number(/^__metadata:\s+version: (\d+)/m.exec(lockfile)?.[1]);
  return format ? (format < 5 ? '2' : format < 7 ? '3' : '4') : lockfile ? '1' : undefined;
}

/** @param {string} dir @returns {string} */
function wantedVersion(dir) {
  // Only a plain version is taken: a URL there would be the repository's own code.
  const pinned = new RegExp(`"packageManager"\\s*:\\s*"${manager}@(\\d+\\.\\d+\\.\\d+(-(alpha|beta|rc)[.\\d]*)?)[+"]`);
  const version = pinned.exec(read(`${dir}/package.json`))?.[1] || lockfileVersion(dir);
  return version || (dir !== '/' ? wantedVersion(path.dirname(dir)) : manager === 'pnpm' ? '10' : '1');
}

/** @param {string} name @param {string} version @returns {string} the package's program */
function install(name, version) {
  const dir = path.join(home, 'managers', `${manager}@${version}`);
  if (!fs.existsSync(dir)) {
    fs.mkdirSync(path.dirname(dir), { recursive: true });
    const draft = fs.mkdtempSync(path.join(path.dirname(dir), '.draft'));
    // Run elsewhere, npm would heed the repository's .npmrc.
    const args = ['install', '--prefix', draft, '--ignore-scripts', '--no-package-lock', '--loglevel=error', `${name}@${version}`];
    const { status, stderr, error } = spawnSync('npm', args, { cwd: draft, encoding: 'utf8' });
    if (status !== 0) {
      console.error(`${error?.message || stderr}\n${manager} ${version} could not be installed from the worker's npm registry.`);
      process.exit(127);
    }
    try {
      fs.renameSync(draft, dir);
    } catch {
      fs.rmSync(draft, { recursive: true }); // another command was quicker
    }
  }
  return fs.realpathSync(path.join(dir, 'node_modules/.bin', manager));
}

/**
 * A lockfile of Yarn 1 names the host of each package, and no setting overrides that. So Yarn
 * is shown the worker's registry in place of a public one, while the file keeps its own addresses.
 * @param {string} registry
 */
function redirectLockfile(registry) {
  const { readFile, writeFile } = fs;
  const publicTarball = /https?:\/\/registry\.[^/"]+\/((?:@[^/"]+\/)?[^/"]+\/-\/[^"#]+)/g;
  /** @type {Map<string, string>} */
  const original = new Map();
  /** @param {string} url @param {string} tarball */
  const redirect = (url, tarball) => {
    const target = `${registry.replace(/\/$/, '')}/${tarball}`;
    original.set(target, url);
    return target;
  };
  Object.assign(fs, {
    /** @param {string} file @param {unknown[]} rest */
    readFile(file, ...rest) {
      if (!/(yarn\.lock|npmrc)$/.test(String(file)) || rest[0] !== 'utf8') {
        return Reflect.apply(readFile, fs, [file, ...rest]);
      }
      const done = /** @type {(error: Error | null, text?: string) => void} */ (rest[1]);
      // The sandbox hides the machine's npmrc, and Yarn gives up on one that it may not read.
      readFile(file, 'utf8', (error, text) => (error?.code === 'EACCES' ? done(null, '') : done(error, text?.replace(publicTarball, redirect))));
    },
    /** @param {string} file @param {unknown} data @param {unknown[]} rest */
    writeFile(file, data, ...rest) {
      const isLockfile = path.basename(String(file)) === 'yarn.lock';
      const kept = isLockfile ? String(data).replace(/https?:[^"#\s]+/g, (url) => original.get(url) || url) : data;
      return Reflect.apply(writeFile, fs, [file, kept, ...rest]);
    },
  });
}

/** @param {string} version */
function runPnpm(version) {
  // The store's files may be links to a read-only cache, which must not end up in node_modules.
  for (const [name, value] of Object.entries({ store_dir: path.join(home, 'pnpm'), package_import_method: 'copy' })) {
    env[`${parseInt(version) < 11 ? 'npm' : 'pnpm'}_config_${name}`] = value;
  }
  process.exit(spawnSync(install('pnpm', version), process.argv.slice(2), { stdio: 'inherit' }).status ?? 1);
}

/** @param {string} version */
function runYarn(version) {
  const registry = /^registry=(.*)/m.exec(read(path.join(os.homedir(), '.npmrc')))?.[1];
  const isClassic = parseInt(version) < 2;
  const program = install(isClassic ? 'yarn' : '@yarnpkg/cli-dist', version);
  if (isClassic) {
    env.YARN_CACHE_FOLDER = path.join(home, 'yarn');
    if (registry) {
      env.YARN_REGISTRY = registry;
      redirectLockfile(registry);
    }
  } else {
    env.YARN_GLOBAL_FOLDER = path.join(home, 'berry');
    if (env.HTTPS_PROXY && !(registry && env.NO_PROXY?.split(',').includes(new URL(registry).hostname))) {
      env.YARN_HTTP_PROXY = env.YARN_HTTPS_PROXY = env.HTTPS_PROXY;
    }
  }
  // Yarn makes its own node that of a script, which would pass by the one that adds mm's reporters.
  if (env.MM_TEST_SESSION && process.argv.length > 2 && !['install', 'add'].includes(process.argv[2])) {
    process.execPath = path.join(home, 'check/node');
  }
  process.argv[1] = program;
  require('module').runMain(program);
}

(manager === 'pnpm' ? runPnpm : runYarn)(wantedVersion(process.cwd()));
