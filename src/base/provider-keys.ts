// The variables that hold a model provider's key, as its own tools name them.

export interface Provider {
  readonly keys: readonly string[];
  /** Variables that give another address for its API. */
  readonly addresses: readonly string[];
  /** Where its API is otherwise. */
  readonly hosts: readonly string[];
}

const provider = (keys: string, addresses: string, ...hosts: string[]): Provider => ({
  keys: keys.split(' '),
  addresses: addresses.split(' '),
  hosts,
});

export const PROVIDERS: readonly Provider[] = [
  provider(
    'ANTHROPIC_API_KEY ANTHROPIC_AUTH_TOKEN CLAUDE_CODE_OAUTH_TOKEN',
    'ANTHROPIC_BASE_URL',
    'api.anthropic.com',
  ),
  provider('OPENAI_API_KEY CODEX_API_KEY', 'OPENAI_BASE_URL OPENAI_API_BASE', 'api.openai.com'),
  provider(
    'GEMINI_API_KEY GOOGLE_API_KEY GOOGLE_GENERATIVE_AI_API_KEY',
    'GOOGLE_GEMINI_BASE_URL GOOGLE_VERTEX_BASE_URL',
    'generativelanguage.googleapis.com',
    'aiplatform.googleapis.com',
  ),
  provider('AZURE_OPENAI_API_KEY', 'AZURE_OPENAI_ENDPOINT'),
  provider('OPENROUTER_API_KEY', 'OPENROUTER_BASE_URL', 'openrouter.ai'),
  provider('MISTRAL_API_KEY', 'MISTRAL_BASE_URL', 'api.mistral.ai'),
  provider('GROQ_API_KEY', 'GROQ_BASE_URL', 'api.groq.com'),
  provider('DEEPSEEK_API_KEY', 'DEEPSEEK_BASE_URL', 'api.deepseek.com'),
  provider('XAI_API_KEY', 'XAI_BASE_URL', 'api.x.ai'),
  provider('REMIT_MODEL_KEY', 'REMIT_MODEL_URL'),
];

export const providerOf = (variable: string): Provider | undefined =>
  PROVIDERS.find(({ keys }) => keys.includes(variable));
