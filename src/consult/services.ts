export function consultServices(_below: object) {
  return {};
}
