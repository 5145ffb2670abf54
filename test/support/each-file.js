// Runs before each test file. Files share their process, so each leaves it as it found it.
import { afterAll, vi } from 'vitest';
import { endings } from './endings.js';

const environment = { ...process.env };

afterAll(async () => {
  vi.useRealTimers();
  vi.restoreAllMocks();
  vi.unstubAllEnvs();
  for (const name of Object.keys(process.env)) if (!(name in environment)) delete process.env[name];
  Object.assign(process.env, environment);
  for (const end of endings.splice(0).reverse()) await end();
});
