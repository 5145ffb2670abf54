// The ROE's schema as a JSON Schema for editors, in draft 7, which they all read. It describes what
// may be written, where the zod schema sees only what shape.ts has tidied.
import { z } from 'zod';
import { roeSchema } from '../policy/roe/schema.js';
import { LIMITS } from '../policy/roe/shape.js';
import { DESCRIPTIONS } from './key-descriptions.js';

type Schema = z.core.JSONSchema.BaseSchema;

const anyCase = (pattern: string): string =>
  pattern.replace(/\\.|\[[^\]]*\]|[a-z]/g, (part) => {
    if (part.startsWith('\\')) return part;
    if (part.length === 1) return `[${part}${part.toUpperCase()}]`;
    return part.replace(/[a-z](?:-[a-z])?/g, (letters) => letters + letters.toUpperCase());
  });

const wordIn = (words: readonly unknown[]): Schema => ({
  type: 'string',
  pattern: `^(?:${anyCase(words.join('|'))})$`,
});

/** More types are added to `type` where they can be, since editors explain `anyOf` badly. */
function orType(schema: Schema, type: 'null' | 'string' | 'number' | 'array'): Schema {
  if (schema.anyOf) return { anyOf: [...schema.anyOf, { type }] };
  if (!schema.type) return schema;
  const values = schema.enum && type === 'null' && { enum: [...schema.enum, null] };
  return { ...schema, type: [schema.type, type].flat() as never, ...values };
}

function mapOf({ shape }: z.ZodObject): Schema {
  const keys = Object.keys(shape);
  const required = keys.filter((key) => !(shape[key] instanceof z.ZodOptional));
  const properties = keys.map((key) => {
    const value = written(shape[key]);
    const mayBeBlank = !required.includes(key) && !LIMITS.has(key);
    const description = DESCRIPTIONS[key];
    return [key, { description, ...(mayBeBlank ? orType(value, 'null') : value) }];
  });
  return {
    type: 'object',
    properties: Object.fromEntries(properties),
    ...(required.length > 0 && { required }),
    patternProperties: { '^x-': { description: 'A key of your own. It is signed, and not read.' } },
    additionalProperties: false,
  };
}

/** What a `z.preprocess` takes: its long form, and the short ones that it spells out. */
function withShortForms(pipe: z.ZodPipe): Schema {
  const long = written(pipe.out);
  const takes = (value: unknown): boolean => pipe.safeParse(value).success;
  if (pipe.out instanceof z.ZodArray) return { anyOf: [long, long.items as Schema] };
  if (pipe.out instanceof z.ZodBoolean)
    return { anyOf: [long, wordIn(['true', 'yes', 'false', 'no'])] };
  if (pipe.out instanceof z.ZodEnum) {
    const words = pipe.out.options.map((word) => String(word).replace(/^l(?=\d$)/, 'L'));
    return { anyOf: [{ enum: words }, wordIn(pipe.out.options)] };
  }
  if (pipe.out instanceof z.ZodString) return takes(1) ? orType(long, 'number') : long;
  if (pipe.out instanceof z.ZodObject && takes([])) return orType(long, 'array');
  const email = long.properties?.email as Schema | undefined;
  return { ...orType(long, 'string'), ...(!takes('text') && { pattern: email?.pattern }) };
}

function written(schema: z.core.$ZodType): Schema {
  if (schema instanceof z.ZodOptional) return written(schema.unwrap());
  if (schema instanceof z.ZodPipe) return withShortForms(schema);
  if (schema instanceof z.ZodObject) return mapOf(schema);
  if (schema instanceof z.ZodArray) return { type: 'array', items: written(schema.element) };
  const { $schema: _, ...leaf } = z.toJSONSchema(schema, { target: 'draft-7' });
  // A JSON Schema's pattern has no flags.
  const checks = (schema._zod.def.checks ?? []) as z.core.$ZodCheckRegex[];
  const caseless = checks.some((check) => check._zod.def.pattern?.ignoreCase);
  return caseless && leaf.pattern ? { ...leaf, pattern: anyCase(leaf.pattern) } : leaf;
}

export function roeJsonSchema(): string {
  const schema = {
    $schema: 'http://json-schema.org/draft-07/schema#',
    title: 'Remit rules of engagement',
    description: 'Keys and shapes. "remit lint" also checks what is required, and what it means.',
    ...mapOf(roeSchema),
  };
  return `${JSON.stringify(schema, null, 2)}\n`;
}
