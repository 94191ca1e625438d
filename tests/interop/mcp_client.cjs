// Drives clai with the official TypeScript SDK, and prints what it saw as JSON.
const [generation, target, token] = process.argv.slice(2);
const modules = {
  1: ["sdk/client/index.js", "sdk/client/stdio.js", "sdk/client/streamableHttp.js"],
  2: ["client", "client/stdio"],
}[generation];
const sdk = Object.assign({}, ...modules.map((name) => require(`@modelcontextprotocol/${name}`)));

async function main() {
  const requestInit = { headers: { Authorization: `Bearer ${token}` } };
  const transport = token
    ? new sdk.StreamableHTTPClientTransport(new URL(target), { requestInit })
    : new sdk.StdioClientTransport({ command: target, args: ["mcp", "serve"], env: process.env });
  const client = new sdk.Client({ name: "interop", version: "1" }, { versionNegotiation: { mode: "auto" } });
  await client.connect(transport);
  const use = async (name, given) => {
    const result = await client.callTool({ name, arguments: { workspace: "work", ...given } });
    return result.isError ? result.content[0].text : result.structuredContent;
  };
  const seen = {
    protocol: client.getNegotiatedProtocolVersion?.(),
    tools: (await client.listTools()).tools.map((tool) => tool.name),
    run: await use("start_run", { prompt: "Write it." }),
    file: await use("read_file", { path: "report.txt" }),
    schedule: await use("create_schedule", { name: "daily", every: "1d", prompt: "Look." }),
    deleted: await use("delete_schedule", { name: "daily" }),
    refusal: await use("decide", {}),
  };
  await client.close();
  console.log(JSON.stringify(seen));
}

main();
