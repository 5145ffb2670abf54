import { spawn } from 'node:child_process';
import { chmodSync, mkdtempSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';

export const PROJECT = fileURLToPath(new URL('../..', import.meta.url));
export const REMIT = [process.execPath, join(PROJECT, 'dist/cli/main.cjs')];

export function scratch() {
  const folder = mkdtempSync(join(tmpdir(), 't-'));
  chmodSync(folder, 0o755);
  return folder;
}

const INHERITED = Object.fromEntries(
  Object.entries(process.env).filter(([name]) => !/^REMIT_|_proxy$|^NODE_|^SSH_AUTH/i.test(name)),
);

/** The kernel drops SIGTSTP for a process group that leads its session. */
const AS_JOB = ['perl', '-e', 'setpgrp; exec @ARGV'];

/**
 * Starts a program in a session of its own or, with `job`, in a process group as a shell would.
 * `done` gives its status and all that it printed.
 */
export function start(command, { cwd, env, input = '', keepOpen = false, job = false } = {}) {
  const [program, ...args] = job ? [...AS_JOB, ...command] : command;
  const PATH = `${process.env.PATH}:/usr/sbin:/sbin`;
  const child = spawn(program, args, { cwd, env: { ...INHERITED, PATH, ...env }, detached: !job });
  const seen = { stdout: '', stderr: '' };
  for (const name of ['stdout', 'stderr']) {
    child[name].setEncoding('utf8').on('data', (text) => {
      seen[name] += text;
    });
  }
  child.stdin.on('error', () => {});
  if (!keepOpen) child.stdin.end(input);
  let ended = false;
  const done = new Promise((resolve, reject) => {
    child.on('error', reject).on('close', (status, signal) => {
      ended = true;
      resolve({ status, signal, ...seen, output: seen.stdout + seen.stderr });
    });
  });
  /** Waits until the output matches, and gives the match. */
  async function says(pattern) {
    for (;;) {
      const match = pattern.exec(seen.stdout + seen.stderr);
      if (match) return match;
      if (ended) throw new Error(`ended without saying ${pattern}:\n${seen.stdout}${seen.stderr}`);
      await new Promise((resolve) => setTimeout(resolve, 10));
    }
  }
  return { child, done, says, seen };
}

export const run = (command, options) => start(command, options).done;

export async function must(command, options) {
  const result = await run(command, options);
  if (result.status !== 0) throw new Error(`${command.join(' ')} failed:\n${result.output}`);
  return result;
}

export const jsonLines = (text) =>
  text
    .split('\n')
    .filter(Boolean)
    .map((line) => JSON.parse(line));
