export const CONSULT_TABLES = "";
