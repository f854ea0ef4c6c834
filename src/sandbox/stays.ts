export interface Stays {
  expect(paths: readonly string[]): void;
}
