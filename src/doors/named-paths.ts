export * from '../policy/scope/named-paths.js';
