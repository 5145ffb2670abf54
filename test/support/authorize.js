import { authorize as check } from '../../src/authoring/authorize/authorize.js';
import { Resolver } from '../../src/gate/network/resolver.js';

/** Authorizes in this process. `resolver` and `hosts` are as the command's flags. */
export const authorize = (engagement, options) =>
  check(engagement, { ...options, resolver: new Resolver(options) });
