// A real OpenID Connect provider on loopback, with its built-in sign-in form.
// Usage: node provider.mjs FOLDER_WITH_NODE_MODULES PORT REDIRECT_URI
import { createRequire } from "node:module";
import { pathToFileURL } from "node:url";

const [folder, port, redirect] = process.argv.slice(2);
const { Provider } = await import(pathToFileURL(createRequire(`${folder}/`).resolve("oidc-provider")));

new Provider(`http://127.0.0.1:${port}`, {
  clients: [{ client_id: "toolcontrol", client_secret: "test-secret", redirect_uris: [redirect] }],
  claims: { email: ["email", "email_verified", "xms_edov"], profile: ["name", "groups"] },
  // Lets the ID token carry the address, as Entra ID's does.
  conformIdTokenClaims: false,
  cookies: { keys: ["test"] },
  pkce: { required: () => true },
  // The login is an address, then optionally `|` and JSON with the other claims of `userinfo` and of `id_token`.
  findAccount: (context, id) => {
    const [email, stated] = id.split("|");
    const others = (use) => (stated ? JSON.parse(stated)[use] : { email_verified: true });
    return { accountId: id, claims: (use) => ({ sub: id, email, ...others(use) }) };
  },
}).listen(Number(port), "127.0.0.1");
