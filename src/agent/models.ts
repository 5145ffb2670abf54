// Turns `provider:name` into a model. Its key stays in this process, and goes to one origin.
import type { LanguageModel } from 'ai';
import { InputError } from '../base/errors.js';
import { quote } from '../policy/scope/messages.js';

export interface Model {
  /** `provider:name`, as it is recorded. */
  readonly name: string;
  readonly origin: string;
  readonly language: LanguageModel;
  /** Takes the key out of a provider's message. */
  conceal(text: string): string;
}

const PROVIDERS = {
  anthropic: {
    key: 'ANTHROPIC_API_KEY',
    url: 'ANTHROPIC_BASE_URL',
    usual: 'https://api.anthropic.com/v1',
  },
  openai: { key: 'OPENAI_API_KEY', url: 'OPENAI_BASE_URL', usual: 'https://api.openai.com/v1' },
  local: { key: 'REMIT_MODEL_KEY', url: 'REMIT_MODEL_URL', usual: undefined },
};
type Provider = keyof typeof PROVIDERS;

const LOOPBACK = /^(?:localhost|127(?:\.\d+){3}|\[::1\])$/;

/** A redirect would take the prompt, and perhaps the key, somewhere that nobody named. */
const direct: typeof fetch = (input, init) => fetch(input, { ...init, redirect: 'manual' });

function endpoint(provider: Provider, given: string | undefined): URL {
  if (!given) {
    throw new InputError(
      'Say where the model is served, such as --base-url http://127.0.0.1:8080/v1.',
    );
  }
  const url = URL.canParse(given) ? new URL(given) : null;
  if (!url || !/^https?:$/.test(url.protocol) || url.username || url.password || url.search) {
    throw new InputError(
      "The model's base URL must be an http or https URL with no password or query, such as http://127.0.0.1:8080/v1.",
    );
  }
  if (provider !== 'local' && url.protocol === 'http:' && !LOOPBACK.test(url.hostname))
    throw new InputError(`The key would go to ${url.host} unencrypted. Use https.`);
  if (url.pathname === '/') url.pathname = '/v1';
  return url;
}

export async function openModel(
  name: string,
  baseUrl?: string,
  variables: NodeJS.ProcessEnv = process.env,
): Promise<Model> {
  const [, provider, id] = /^(anthropic|openai|local):([!-~]{1,200})$/.exec(name) ?? [];
  if (!id) {
    throw new InputError(
      `${quote(name)} is not a model. Write anthropic:NAME, openai:NAME or local:NAME.`,
    );
  }
  const known = PROVIDERS[provider as Provider];
  const url = endpoint(provider as Provider, baseUrl || variables[known.url] || known.usual);
  const apiKey = variables[known.key]?.trim() ?? '';
  if (!apiKey && provider !== 'local') throw new InputError(`Set ${known.key} to use ${name}.`);
  if (/[^!-~]/.test(apiKey))
    throw new InputError(`${known.key} holds a space or an odd character. Copy the key again.`);
  const settings = { apiKey, baseURL: url.href.replace(/\/$/, ''), fetch: direct };
  const language =
    provider === 'anthropic'
      ? (await import('@ai-sdk/anthropic')).createAnthropic(settings)(id)
      : provider === 'openai'
        ? (await import('@ai-sdk/openai')).createOpenAI(settings).chat(id)
        : (await import('@ai-sdk/openai-compatible')).createOpenAICompatible({
            ...settings,
            name: 'local',
          })(id);
  const conceal = (text: string): string => (apiKey ? text.replaceAll(apiKey, '[key]') : text);
  return { name, origin: url.origin, language, conceal };
}
