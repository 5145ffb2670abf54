// Writes dist/ledger.schema.json from the records' types, so that the two cannot differ.
// A field's comment becomes its description.
import { writeFileSync } from 'node:fs';
import { resolve } from 'node:path';
import { createGenerator } from 'ts-json-schema-generator';

const generator = createGenerator({
  path: resolve('src/records/events.ts'),
  skipTypeCheck: true,
  expose: 'none',
  topRef: false,
});
const stamp = generator.createSchema('Stamp');
stamp.properties.time.pattern = '^\\d{4}-\\d\\d-\\d\\dT\\d\\d:\\d\\d:\\d\\d\\.\\d{3}Z$';

const choicesOf = (schema) => schema.anyOf?.flatMap(choicesOf) ?? [schema];
const shapes = choicesOf(generator.createSchema('LedgerEvent')).flatMap((event) =>
  (event.properties.type.enum ?? [event.properties.type.const]).map((type) => ({
    ...event,
    properties: { ...event.properties, type: { const: type }, ...stamp.properties },
    required: [...new Set([...event.required, ...stamp.required])],
  })),
);
const types = [...new Set(shapes.map(({ properties }) => properties.type.const))].sort();

function definitionOf(type) {
  const anyOf = shapes.filter(({ properties }) => properties.type.const === type);
  return anyOf.length === 1 ? anyOf[0] : { anyOf };
}

const schema = {
  $schema: stamp.$schema,
  title: 'A record of a Remit ledger',
  type: 'object',
  properties: { type: { enum: types } },
  required: ['type'],
  // Unlike `oneOf`, this has a validator name only the faults of the record's own type.
  allOf: types.map((type) => ({
    if: { required: ['type'], properties: { type: { const: type } } },
    // biome-ignore lint/suspicious/noThenProperty: it is JSON Schema's keyword.
    then: { $ref: `#/definitions/${type}` },
  })),
  definitions: Object.fromEntries(types.map((type) => [type, definitionOf(type)])),
};
writeFileSync('dist/ledger.schema.json', `${JSON.stringify(schema, null, 2)}\n`);
