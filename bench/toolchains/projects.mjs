// One small project for each toolchain. A step is a command line; `serve` has to answer "hello" on `port`.

const node = (manager) => ({
  files: ({ port }) => ({
    "package.json": JSON.stringify({
      type: "module",
      scripts: {
        prepare: "husky",
        build: "vite build",
        test: "vitest run",
        dev: `vite --port ${port} --host 127.0.0.1`,
      },
      devDependencies: { husky: "^9", tsx: "^4", vite: "^7", vitest: "^3" },
    }),
    ".husky/pre-commit": "true\n",
    "pnpm-workspace.yaml": "allowBuilds:\n  esbuild: true\n",
    "index.html": '<p>hello</p><script type="module" src="/main.ts"></script>',
    "main.ts": 'document.title = ["page", "ran"].join(" ");\n',
    "script.ts": 'const text: string = "typed"; console.log(text);\n',
    "a.test.js": 'import { expect, test } from "vitest";\ntest("adds", () => expect(1 + 1).toBe(2));\n',
  }),
  version: `${manager} --version`,
  install: `${manager} install`,
  build: `${manager} run build`,
  test: `${manager} test`,
  serve: `${manager} run dev`,
});

const pythonFiles = ({ port }) => ({
  "src/app/__init__.py": "from greet import TEXT\n",
  "src/app/__main__.py": `from wsgiref.simple_server import make_server
from . import TEXT
def answer(_, start):
    start("200 OK", [])
    return [TEXT.encode()]
make_server("127.0.0.1", ${port}, answer).serve_forever()
`,
  "test_app.py": `import unittest, greet
class Test(unittest.TestCase):
    def test_text(self): self.assertEqual(greet.TEXT, "hello")
`,
  "requirements.txt": "greet\n",
  "pyproject.toml": `[project]
name = "app"
version = "1.0"
dependencies = ["greet"]
[build-system]
requires = ["uv_build"]
build-backend = "uv_build"
`,
});

export const PROJECTS = {
  npm: node("npm"),
  pnpm: node("pnpm"),
  uv: {
    files: pythonFiles,
    version: "uv --version",
    install: "uv sync",
    build: "uv build",
    test: "uv run python -m unittest",
    serve: "uv run python -m app",
  },
  pip: {
    files: pythonFiles,
    version: "python3 -m pip --version",
    prepare: "python3 -m venv .venv",
    install: ".venv/bin/pip install -r requirements.txt",
    build: ".venv/bin/python -m compileall src",
    test: ".venv/bin/python -m unittest",
    serve: "env PYTHONPATH=src .venv/bin/python -m app",
  },
  Go: {
    files: ({ port }) => ({
      "go.mod": "module app\n\ngo 1.19\n",
      "main.go": `package main
import ("net/http"; "example.test/greet")
func main() {
  http.ListenAndServe("127.0.0.1:${port}", http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.Write([]byte(greet.Text)) }))
}
`,
      "main_test.go": `package main
import ("testing"; "example.test/greet")
func TestText(t *testing.T) { if greet.Text != "hello" { t.Fail() } }
`,
    }),
    version: "go version",
    install: "go get example.test/greet@v1.0.0",
    build: "go build",
    test: "go test",
    serve: "go run .",
  },
  Cargo: {
    files: ({ port }) => ({
      "Cargo.toml": '[package]\nname = "app"\nversion = "1.0.0"\nedition = "2021"\n[dependencies]\ngreet = "1"\n',
      "src/main.rs": `use std::io::{Read, Write};
fn main() {
  for mut client in std::net::TcpListener::bind("127.0.0.1:${port}").unwrap().incoming().flatten() {
    let _ = client.read(&mut [0; 4096]);
    let _ = write!(client, "HTTP/1.0 200 OK\\r\\n\\r\\n{}", greet::TEXT);
  }
}
#[test]
fn text() { assert_eq!(greet::TEXT, "hello"); }
`,
    }),
    version: "cargo --version",
    install: "cargo fetch",
    build: "cargo build",
    test: "cargo test",
    serve: "cargo run",
  },
  Gradle: {
    files: ({ port, registry }) => ({
      "settings.gradle": "rootProject.name = 'app'\n",
      "build.gradle": `plugins { id 'application' }
repositories { maven { url = '${registry}/maven'; allowInsecureProtocol = true } }
dependencies { implementation 'example:greet:1.0' }
application { mainClass = 'App' }
tasks.register('selfTest', JavaExec) { classpath = sourceSets.main.runtimeClasspath; mainClass = 'App'; args 'test' }
`,
      "src/main/java/App.java": `public class App {
  public static void main(String[] args) throws Exception {
    if (args.length > 0) System.exit(greet.Greet.text.equals("hello") ? 0 : 1);
    var server = com.sun.net.httpserver.HttpServer.create(new java.net.InetSocketAddress("127.0.0.1", ${port}), 0);
    server.createContext("/", (exchange) -> {
      exchange.sendResponseHeaders(200, 0);
      exchange.getResponseBody().write(greet.Greet.text.getBytes());
      exchange.close();
    });
    server.start();
  }
}
`,
    }),
    version: "gradle --version",
    install: "gradle installDist",
    build: "gradle build",
    test: "gradle selfTest",
    serve: "gradle run",
  },
};
