/** What to end, last first, once the tests of the current file are over. */
export const endings = [];
