// Turns `provider:name` into a model. Its key stays in this process, and goes to one origin.
import { hash } from 'node:crypto';
import { type LanguageModelMiddleware, wrapLanguageModel } from 'ai';
import { getGlobalDispatcher, fetch as undiciFetch } from 'undici';
import { InputError } from '../base/errors.js';
import { quote } from '../policy/scope/messages.js';

export interface Model {
  /** `provider:name`, as it is recorded. */
  readonly name: string;
  readonly origin: string;
  readonly language: ReturnType<typeof wrapLanguageModel>;
  /** How long it may be silent by default. A slow machine that is asked again only starts over. */
  readonly silenceMs: number | undefined;
  /** Takes the key out of a provider's message. */
  conceal(text: string): string;
}

interface Settings {
  readonly apiKey: string;
  readonly baseURL: string;
  readonly fetch: typeof fetch;
}

const HOSTED_SILENCE_MS = 600_000;
/** Anthropic's API needs a limit. The SDK gives a Claude model its most, and any other only 4,096. */
const OTHER_OUTPUT_TOKENS = 32_000;

/** The tools and the standing orders come first, so a mark after the orders caches both. */
const ANTHROPIC: LanguageModelMiddleware = {
  specificationVersion: 'v3',
  transformParams: async ({ params, model }) => ({
    ...params,
    ...(!model.modelId.includes('claude-') && { maxOutputTokens: OTHER_OUTPUT_TOKENS }),
    prompt: params.prompt.map((message) =>
      message.role === 'system'
        ? { ...message, providerOptions: { anthropic: { cacheControl: { type: 'ephemeral' } } } }
        : message,
    ),
  }),
};

/** Unless told otherwise, the Responses API keeps each exchange, and requires every argument. */
const OPENAI: LanguageModelMiddleware = {
  specificationVersion: 'v3',
  transformParams: async ({ params }) => {
    const { tools = [], prompt } = params;
    const promptCacheKey = hash('sha256', JSON.stringify([tools, prompt[0]]));
    return {
      ...params,
      tools: tools.map((tool) => ({ ...tool, strict: false })),
      providerOptions: { openai: { store: false, promptCacheKey } },
    };
  },
};

const PROVIDERS = {
  anthropic: {
    key: 'ANTHROPIC_API_KEY',
    url: 'ANTHROPIC_BASE_URL',
    usual: 'https://api.anthropic.com/v1',
    open: async (settings: Settings, id: string) => {
      const { createAnthropic } = await import('@ai-sdk/anthropic');
      return wrapLanguageModel({ model: createAnthropic(settings)(id), middleware: ANTHROPIC });
    },
  },
  openai: {
    key: 'OPENAI_API_KEY',
    url: 'OPENAI_BASE_URL',
    usual: 'https://api.openai.com/v1',
    open: async (settings: Settings, id: string) => {
      const { createOpenAI } = await import('@ai-sdk/openai');
      return wrapLanguageModel({ model: createOpenAI(settings).responses(id), middleware: OPENAI });
    },
  },
  local: {
    key: 'REMIT_MODEL_KEY',
    url: 'REMIT_MODEL_URL',
    usual: undefined,
    open: async (settings: Settings, id: string) => {
      const { createOpenAICompatible } = await import('@ai-sdk/openai-compatible');
      return createOpenAICompatible({ ...settings, name: 'local', includeUsage: true })(id);
    },
  },
};
type Provider = keyof typeof PROVIDERS;

const LOOPBACK = /^(?:localhost|127(?:\.\d+){3}|\[::1\])$/;

/**
 * A redirect would take the prompt, and perhaps the key, somewhere that nobody named. Left to
 * itself, fetch also gives up after 300 s of silence, and that is for `ask` to decide.
 */
const direct = ((input, init) =>
  undiciFetch(input, {
    ...init,
    redirect: 'manual',
    dispatcher: getGlobalDispatcher().compose(
      (dispatch) => (options, handler) =>
        dispatch({ ...options, headersTimeout: 0, bodyTimeout: 0 }, handler),
    ),
  })) satisfies typeof undiciFetch as unknown as typeof fetch;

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
  const language = await known.open(settings, id);
  const silenceMs = provider === 'local' ? undefined : HOSTED_SILENCE_MS;
  const conceal = (text: string): string => (apiKey ? text.replaceAll(apiKey, '[key]') : text);
  return { name, origin: url.origin, language, silenceMs, conceal };
}
