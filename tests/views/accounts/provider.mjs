// A real OpenID Connect provider on loopback, with its built-in sign-in form.
// Usage: node provider.mjs FOLDER_WITH_NODE_MODULES PORT REDIRECT_URI
import { createRequire } from "node:module";
import { pathToFileURL } from "node:url";

const [folder, port, redirect] = process.argv.slice(2);
const { Provider } = await import(pathToFileURL(createRequire(`${folder}/`).resolve("oidc-provider")));

new Provider(`http://127.0.0.1:${port}`, {
  clients: [{ client_id: "toolcontrol", client_secret: "test-secret", redirect_uris: [redirect] }],
  claims: { email: ["email", "email_verified"], profile: ["name"] },
  cookies: { keys: ["test"] },
  pkce: { required: () => true },
  // The login is an address, then optionally `|no` if it is unverified or `|silent` if the provider does not say.
  findAccount: (context, id) => {
    const [email, verified] = id.split("|");
    return { accountId: id, claims: () => ({ sub: id, email, email_verified: verified === "silent" ? undefined : !verified }) };
  },
}).listen(Number(port), "127.0.0.1");
