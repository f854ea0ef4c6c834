export function sourceServices(_below: object) {
  return {};
}
