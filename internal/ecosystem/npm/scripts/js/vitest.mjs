// A reporter for vitest.
import { createRequire } from 'node:module';

// An import could go through Vite, which would load a second copy.
/** @type {typeof import('./report.cjs')} */
const { FileRun } = createRequire(import.meta.url)('./report.cjs');

/**
 * @typedef {{name?: string, message?: string, stack?: string, diff?: string}} Failure
 * @typedef {{name: string, mode: string, tasks?: Task[], result?: {state: string, errors?: Failure[], duration?: number}}} Task
 * @typedef {{getFiles(): (Task & {filepath: string})[], getUnhandledErrors(): Failure[]}} State
 * @typedef {{state: State, config: {dangerouslyIgnoreUnhandledErrors?: boolean}}} Vitest
 */

/** @param {Failure[]} errors */
const describe = (errors = []) => errors.map((e) => [e.stack || `${e.name}: ${e.message}`, e.diff].filter(Boolean).join('\n')).join('\n');

/**
 * @param {InstanceType<typeof FileRun>} run
 * @param {Task} group
 * @param {string[]} titles
 * @param {string} above what failed in the hooks of the groups around it
 */
function record(run, group, titles, above) {
  const own = describe(group.result?.errors);
  if (own) {
    run.failed(own);
  }
  for (const task of group.tasks || []) {
    const state = task.result?.state;
    const names = [...titles, task.name];
    if (task.tasks) {
      record(run, task, names, above || own);
    } else if (state === 'pass' || state === 'fail') {
      run.test(names, state, describe(task.result?.errors), task.result?.duration);
    } else {
      run.test(names, above || own ? 'fail' : 'skip', above || own);
    }
  }
}

export default class {
  /** @type {Vitest | undefined} */
  vitest;

  /** @param {Vitest} vitest */
  onInit(vitest) {
    this.vitest = vitest;
  }

  // Vitest calls this one until version 3, and the next from then on.
  onFinished() {
    this.onTestRunEnd();
  }

  onTestRunEnd() {
    const vitest = this.vitest;
    this.vitest = undefined;
    if (!vitest) {
      return;
    }
    for (const file of vitest.state.getFiles()) {
      const run = new FileRun(file.filepath);
      if (file.result?.state === 'fail' && !file.tasks?.length) {
        run.unbuilt(describe(file.result.errors));
      } else {
        record(run, file, [], '');
      }
    }
    const unhandled = describe(vitest.state.getUnhandledErrors());
    if (unhandled && !vitest.config.dangerouslyIgnoreUnhandledErrors) {
      new FileRun().failed(unhandled);
    }
  }
}
