/** The sandbox's part of the store's second version. */
export const SANDBOX_TABLES = "";
