import { replacing, source, testFile } from "../task.mjs";

export default {
  request:
    "uploadAll starts every upload at once, and the server throttles us. Give it a third parameter, limit, 4 by default. Keep that many uploads running while any are left, and return the results in the order of the files. After a failure start no more, and reject with that error.",
  files: {
    "src/upload.js": source`
export function uploadAll(files, upload) {
  return Promise.all(files.map((file) => upload(file)));
}
`,
    "test/upload.test.js": testFile(
      'import { uploadAll } from "../src/upload.js";',
      "every file is uploaded",
      'assert.deepEqual(await uploadAll(["a", "b"], async (file) => "/" + file), ["/a", "/b"]);',
    ),
  },
  check: async ({ assert, load }) => {
    const { uploadAll } = await load("./src/upload.js");
    const settle = () => new Promise((resolve) => setTimeout(resolve, 20));
    const start = async (...limit) => {
      const running = [];
      const upload = () => new Promise((resolve, reject) => running.push({ resolve, reject }));
      const outcome = uploadAll([..."abcde"], upload, ...limit).catch((error) => error);
      await settle();
      return { running, outcome };
    };
    const smooth = await start();
    assert.equal(smooth.running.length, 4);
    smooth.running[2].resolve(2);
    await settle();
    assert.equal(smooth.running.length, 5);
    for (const index of [4, 3, 1, 0]) smooth.running[index].resolve(index);
    assert.deepEqual(await smooth.outcome, [0, 1, 2, 3, 4]);

    const failing = await start(2);
    const error = new Error("throttled");
    failing.running[0].reject(error);
    await settle();
    failing.running[1].resolve();
    await settle();
    assert.equal(failing.running.length, 2);
    assert.equal(await failing.outcome, error);
    assert.deepEqual(await uploadAll([], () => {}), []);
  },
  solution: {
    "src/upload.js": source`
export async function uploadAll(files, upload, limit = 4) {
  const results = [];
  let next = 0;
  const work = async () => {
    try {
      while (next < files.length) {
        const index = next++;
        results[index] = await upload(files[index]);
      }
    } finally {
      next = files.length;
    }
  };
  await Promise.all(Array.from({ length: limit }, work));
  return results;
}
`,
  },
  mistake: { "src/upload.js": replacing("      next = files.length;\n", "") },
};
