/** How much of each cap has been used. */
export const CAP_METERS = { requests: 'cap requests', bytes: 'cap bytes' } as const;
