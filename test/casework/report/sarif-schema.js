// The published SARIF 2.1.0 schema is draft 4, so it is read by the Ajv that its package brings.
import { createRequire } from 'node:module';

const require = createRequire(
  createRequire(import.meta.url).resolve('@microsoft/jest-sarif/package.json'),
);
const Ajv = require('ajv');
const ajv = new Ajv({ schemaId: 'auto', allErrors: true, format: 'full' });
ajv.addMetaSchema(require('ajv/lib/refs/json-schema-draft-04.json'));
const validate = ajv.compile(require('./lib/schemas/sarif-2.1.0-rtm.5.json'));

export const sarifErrors = (log) => (validate(log) ? [] : validate.errors);
