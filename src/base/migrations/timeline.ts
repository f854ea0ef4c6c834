export const TIMELINE = ``;
