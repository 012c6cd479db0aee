// A real OpenID provider on loopback: provider.mjs PORT KEY_ID TOKEN_SECONDS CONSOLE_REDIRECT_URL
// Any password signs in. An account such as "ana+eng+ops" is ana, in those groups.
import { generateKeyPairSync } from "node:crypto";
import { createServer } from "node:http";
import Provider from "oidc-provider";

const [port, kid, seconds, redirect] = process.argv.slice(2);
const server = createServer().listen(Number(port), "127.0.0.1");
await new Promise((ready) => server.once("listening", ready));
const issuer = `http://127.0.0.1:${server.address().port}`;

/** @param {string} account @returns {{email: string, groups: string[]}} */
function claimsOf(account) {
  const [name, ...groups] = account.split("+");
  return { email: `${name}@example.com`, groups };
}

const provider = new Provider(issuer, {
  jwks: { keys: [{ ...generateKeyPairSync("rsa", { modulusLength: 2048 }).privateKey.export({ format: "jwk" }), kid }] },
  clients: [
    { client_id: "console", client_secret: "console-secret", redirect_uris: [redirect] },
    { client_id: "job", client_secret: "job-secret", grant_types: ["client_credentials"], response_types: [], redirect_uris: [] },
  ],
  claims: { email: ["email"], profile: ["groups"] },
  conformIdTokenClaims: false,
  findAccount: (_, /** @type {string} */ id) => ({ accountId: id, claims: () => ({ sub: id, ...claimsOf(id) }) }),
  extraTokenClaims: (_, /** @type {{accountId?: string}} */ token) => claimsOf(token.accountId ?? "job+jobs"),
  rotateRefreshToken: true,
  ttl: { AccessToken: Number(seconds), ClientCredentials: Number(seconds) },
  features: {
    registration: { enabled: true },
    clientCredentials: { enabled: true },
    resourceIndicators: {
      enabled: true,
      getResourceServerInfo: (_, /** @type {string} */ audience) => ({ scope: "mcp", audience, accessTokenFormat: "jwt" }),
    },
  },
});
provider.on("grant.success", (/** @type {{oidc: {params: {grant_type: string}}}} */ context) => console.error(`granted ${context.oidc.params.grant_type}`));
provider.on("grant.error", (_, /** @type {Error} */ error) => console.error(`refused ${error.message}`));
server.on("request", provider.callback());
console.error(`listening on ${issuer}`);
