// Usage: node client.mjs TOOLS_FOLDER sdk-1|sdk-2 URL, with the key in KEY.
// Lists tools, then makes each call that a line of stdin names. Prints one line of JSON for each.
import { createRequire } from "node:module";
import { createInterface } from "node:readline";

const [folder, sdk, url] = process.argv.slice(2);
const require = createRequire(`${folder}/`);
const older = sdk === "sdk-1";
const { Client } = require(older ? "@modelcontextprotocol/sdk/client/index.js" : "@modelcontextprotocol/client");
const { StreamableHTTPClientTransport } = require(
  older ? "@modelcontextprotocol/sdk/client/streamableHttp.js" : "@modelcontextprotocol/client",
);

const client = new Client({ name: "test", version: "1" }, older ? {} : { versionNegotiation: { mode: "auto" } });
const requestInit = { headers: { Authorization: `Bearer ${process.env.KEY}` } };
const transport = new StreamableHTTPClientTransport(new URL(url), { requestInit });
await client.connect(transport);
const { tools } = await client.listTools();
console.log(JSON.stringify({ version: transport.protocolVersion, tools: tools.map((tool) => tool.name) }));

for await (const line of createInterface({ input: process.stdin })) {
  const { timeout, ...call } = JSON.parse(line);
  const answer = older ? client.callTool(call, undefined, { timeout }) : client.callTool(call, { timeout });
  console.log(JSON.stringify(await answer.catch((error) => ({ thrown: error.message }))));
}
await client.close();
