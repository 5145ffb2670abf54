// Records about test accounts. An account's credentials are attached, so that they can be destroyed.

export interface IdentityEvent {
  readonly type: 'identity';
  readonly name: string;
  /** The only hosts that are sent its credentials. */
  readonly hosts: readonly string[];
}

export interface IdentityRemovedEvent {
  readonly type: 'identity_removed';
  readonly name: string;
}

/** Stands for no identity, where a name is wanted. */
export const NOBODY = 'nobody';
