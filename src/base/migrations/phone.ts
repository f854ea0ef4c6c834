export const PHONE = ``;
