export const CONSULTATIONS = ``;
