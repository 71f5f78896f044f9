import { once } from "node:events";
import { createServer } from "node:http";
import { expect, onTestFinished, test, vi } from "vitest";
import { addressesOf, allows, parseHost, unreachableHostText } from "../../src/sandbox/hosts.ts";
import { readRegistries } from "../../src/sandbox/registries.ts";
import { createUser } from "../folders/support.ts";
import { createSandbox } from "../support/cli.ts";
import { confined } from "../support/confinement.ts";

const NO_NEEDS = { readable: [], writable: [], files: {}, variables: [], hosts: [] };

/** A server on this machine, outside the sandbox, that answers with its name and the address that was asked for. */
async function serve(name) {
  const server = createServer((request, response) => response.end(`${name} ${request.url}\n`)).listen(0, "127.0.0.1");
  await once(server, "listening");
  onTestFinished(() => void server.close());
  return server.address().port;
}

/** A script that prints the answer to a request, or the code of its error. With `proxied`, it goes by HTTP_PROXY. */
function get(url, proxied = false) {
  const target = proxied
    ? `{ port: new URL(process.env.HTTP_PROXY).port, host: "127.0.0.1", path: "${url}" }`
    : `"${url}"`;
  const request = `http.get(${target}, (reply) => reply.pipe(process.stdout)).on("error", ({ code }) => console.log(code))`;
  return `NODE_USE_ENV_PROXY=0 "${process.execPath}" -e '${request}'`;
}

test("a host is allowed by its whole name, at the web's ports unless it names another", () => {
  const allowed = ["GitHub.com", "*.example.com", "https://db.test:5432/x"].map(parseHost).flatMap(addressesOf);
  const isAllowed = (host) => allows(allowed, { name: host.split(":")[0], port: Number(host.split(":")[1]) });
  expect(
    ["github.com:443", "GITHUB.com.:80", "a.b.example.com:443", "db.test:5432"].filter((host) => !isAllowed(host)),
  ).toEqual([]);
  expect(
    ["github.com:22", "api.github.com:443", "example.com:443", "badexample.com:443", "db.test:443"].filter(isAllowed),
  ).toEqual([]);
  for (const host of ["", "*", "a b", "a:70000", "a/b"]) expect(() => parseHost(host)).toThrow(/is not a host/);
  expect(() => parseHost("localhost")).toThrow(/needs a port/);
});

test("a failure to connect that the proxy never saw is explained too", () => {
  const psql = 'connection to server at "localhost" (127.0.0.1), port 5432 failed: Connection refused';
  expect(unreachableHostText(psql, [])).toContain("--allow-host localhost:5432");
  expect(unreachableHostText("Error: connect ECONNREFUSED ::1:6379", [])).toContain("--allow-host localhost:6379");
  expect(unreachableHostText("getaddrinfo EAI_AGAIN db.test", [])).toContain("--allow-host db.test:PORT");
  expect(unreachableHostText(psql, addressesOf("127.0.0.1:5432"))).toBeUndefined();
});

test("the user's registries are allowed and named inside, without their credentials", () => {
  const { write, path } = createSandbox();
  write(
    {
      ".npmrc":
        "\uFEFFregistry=https://ada:secret@npm.test/\r\n@org:registry = https://org.test:8443/\r\n//npm.test/:_authToken=secret\r\n_auth=secret\r\n",
      ".config/pip/pip.conf":
        "[global]\nIndex_URL: https://secret@pip.test/simple\nextra-index-url =\n  https://more.test/\nproxy = http://secret@proxy.test\n",
      ".cargo/config.toml": '[registries.own]\nindex = "sparse+https://crates.test/"\ntoken = "secret"\n',
    },
    "home",
  );
  const registries = readRegistries(
    { GOPROXY: "https://ada:secret@go.test,direct", NPM_TOKEN: "secret" },
    path("home"),
  );
  expect(registries.hosts).toEqual(
    expect.arrayContaining([
      "npm.test",
      "org.test:8443",
      "pip.test",
      "more.test",
      "crates.test",
      "go.test",
      "pypi.org",
    ]),
  );
  expect(registries.files[".npmrc"]).toBe("registry=https://npm.test/\n@org:registry=https://org.test:8443/\n");
  expect(registries.variables).toEqual({ GOPROXY: "https://go.test,direct" });
  expect(JSON.stringify(registries)).not.toMatch(/secret|proxy\.test/);
});

confined("a command reaches the ports that are allowed, and the log names one that is refused", async () => {
  const [database, model, other] = [await serve("database"), await serve("model"), await serve("other")];
  const { open } = await createUser(undefined, { allowances: { hosts: [`localhost:${database}`] } });
  const { run, refused } = await open();
  const asking = [database, model, other].map((port) => get(`http://127.0.0.1:${port}/`)).join("\n");
  expect(await run(asking)).toBe("database /\nECONNREFUSED\nECONNREFUSED");
  expect(await run(asking, { needs: { ...NO_NEEDS, hosts: [`127.0.0.1:${model}`] } })).toBe(
    "database /\nmodel /\nECONNREFUSED",
  );

  expect(await run(get(`http://localhost:${database}/a`, true))).toBe("database /a");
  const refusal = `the sandbox refused a connection to localhost:${other}. To allow it: zz sandbox save --allow-host localhost:${other}`;
  expect(await run(get(`http://localhost:${other}/`, true))).toBe(`zz: ${refusal}`);
  expect(refused).toEqual([refusal]);
});

confined("allowed requests go on through the user's own proxy, and others never get there", async () => {
  vi.stubEnv("http_proxy", `http://127.0.0.1:${await serve("proxy")}`);
  const { open } = await createUser(undefined, { allowances: { hosts: ["allowed.test"] } });
  const { run } = await open();
  expect(await run(get("http://allowed.test/a", true))).toBe("proxy http://allowed.test/a");
  expect(await run(get("http://other.test/a", true))).toContain("--allow-host other.test");
});

confined("tests can open their own ports and sockets, even one that is taken outside", async () => {
  const port = await serve("outside");
  const { run } = await (await createUser()).open();
  const script = `const echo = (where) => new Promise((done) => net.createServer((c) => c.end("inside ")).unref().listen(where, () =>
    net.connect(where).on("end", done).pipe(process.stdout, { end: false })));
    echo({ host: "localhost", port: ${port} }).then(() => echo({ path: os.tmpdir() + "/test.sock" }))`;
  expect(await run(`"${process.execPath}" -e '${script}'`)).toBe("inside inside");
});
