// Writes dist/ledger.schema.json from the type `LedgerRecord`, so that the two cannot differ.
// A field's comment becomes its description.
import { writeFileSync } from 'node:fs';
import { resolve } from 'node:path';
import { API, ModuleKind, SymbolFlags, TypeFlags } from 'typescript/sync';

const SOURCE = resolve('src/records/events.ts');
const PRIMITIVES = [
  [TypeFlags.String | TypeFlags.TemplateLiteral, 'string'],
  [TypeFlags.Number, 'number'],
  [TypeFlags.Boolean, 'boolean'],
  [TypeFlags.Null, 'null'],
];
const MILLISECONDS = '^\\d{4}-\\d\\d-\\d\\dT\\d\\d:\\d\\d:\\d\\d\\.\\d{3}Z$';

const api = new API();
const program = api.createProgram([SOURCE], { strict: true, module: ModuleKind.NodeNext });
const { checker } = program.getProject();

const described = (symbol) => {
  const description = checker.getDocumentationCommentOfSymbol(symbol).replace(/\s+/g, ' ');
  return description ? { description } : {};
};

function unionOf(types, place) {
  const given = types.filter(({ flags }) => !(flags & TypeFlags.Undefined));
  const values = given.flatMap((type) => (type.isLiteralType() ? type.value : []));
  const others = given.filter((type) => !type.isLiteralType()).map((type) => schemaOf(type, place));
  const isBoolean = values.includes(true) && values.includes(false) && values.length === 2;
  const literal = isBoolean ? { type: 'boolean' } : { enum: values };
  const all = values.length > 0 ? [literal, ...others] : others;
  return all.length === 1 ? all[0] : { anyOf: all };
}

function objectOf(type, place) {
  const fields = type.getProperties();
  const others = type.getStringIndexType();
  const properties = fields.map((field) => [
    field.name,
    { ...described(field), ...schemaOf(checker.getTypeOfSymbol(field), `${place}.${field.name}`) },
  ]);
  const mayLack = (field) => {
    const own = checker.getTypeOfSymbol(field);
    const undefinable =
      own.isUnionType() && own.getTypes().some(({ flags }) => flags & TypeFlags.Undefined);
    return undefinable || field.flags & SymbolFlags.Optional;
  };
  return {
    type: 'object',
    properties: Object.fromEntries(properties),
    required: fields.filter((field) => !mayLack(field)).map(({ name }) => name),
    additionalProperties: others ? schemaOf(others, place) : false,
  };
}

function schemaOf(type, place) {
  const primitive = PRIMITIVES.find(([flags]) => type.flags & flags);
  if (primitive) return { type: primitive[1] };
  if (type.isLiteralType()) return { enum: [type.value] };
  if (type.isUnionType()) return unionOf(type.getTypes(), place);
  if (checker.isArrayType(type))
    return { type: 'array', items: schemaOf(checker.getTypeArguments(type)[0], place) };
  if (checker.isTupleType(type)) {
    const items = checker.getTypeArguments(type).map((each) => schemaOf(each, place));
    return { type: 'array', items, minItems: items.length, maxItems: items.length };
  }
  const parts = type.isIntersectionType() ? type.getTypes() : [type];
  if (parts.every((part) => part.isObjectType()) && type.getCallSignatures().length === 0)
    return objectOf(type, place);
  throw new Error(`${place} is ${checker.typeToString(type)}, which a ledger record cannot hold.`);
}

function exported(name) {
  const module = checker.getSymbolOfSourceFile(SOURCE);
  return checker.getDeclaredTypeOfSymbol(checker.getMemberInModuleExports(module, name));
}

try {
  const stamp = schemaOf(exported('Stamp'), 'Stamp');
  stamp.properties.time.pattern = MILLISECONDS;
  const shapes = new Map();
  for (const event of exported('LedgerEvent').getTypes()) {
    const types = schemaOf(checker.getTypeOfSymbol(event.getProperty('type'))).enum;
    const { properties, required, ...rest } = schemaOf(event, types[0]);
    const symbol = event.getSymbol();
    for (const type of types) {
      const shape = {
        ...(symbol && described(symbol)),
        ...rest,
        properties: { ...properties, type: { const: type }, ...stamp.properties },
        required: [...new Set([...required, ...stamp.required])],
      };
      shapes.set(type, [...(shapes.get(type) ?? []), shape]);
    }
  }
  const types = [...shapes.keys()].sort();
  const definitionOf = (anyOf) => (anyOf.length === 1 ? anyOf[0] : { anyOf });
  const schema = {
    $schema: 'http://json-schema.org/draft-07/schema#',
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
    definitions: Object.fromEntries(types.map((type) => [type, definitionOf(shapes.get(type))])),
  };
  writeFileSync('dist/ledger.schema.json', `${JSON.stringify(schema, null, 2)}\n`);
} finally {
  api.close();
}
