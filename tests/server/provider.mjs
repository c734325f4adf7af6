// @ts-check
// A real OpenID Connect provider on loopback. It prints "ready", and ends with its input.
//
// `POST /test` sets how it behaves from then on: `rotate` replaces its signing key, `claims` are
// laid over each ID token, and `stranger` signs those with a key that it does not publish.

import { createPrivateKey, generateKeyPairSync, randomUUID } from 'node:crypto';
import { createServer } from 'node:http';
import { json } from 'node:stream/consumers';
import { SignJWT, decodeJwt } from 'jose';
import Provider from 'oidc-provider';

/** @typedef {{rotate?: 'RS256' | 'ES256', claims?: object, stranger?: boolean, codeSeconds?: number, fullIdToken?: boolean}} Behaviour */
/** @type {{port: number, callback: string, secret: string, people: Record<string, object>}} */
const { port, callback, secret, people } = JSON.parse(process.argv[2]);

/** @param {string} alg */
function newKey(alg) {
  // Node 20 can deadlock when it exports a key that it has just generated, so the key is read back from text.
  const asText = { publicKeyEncoding: { type: 'spki', format: 'pem' }, privateKeyEncoding: { type: 'pkcs8', format: 'pem' } };
  const pair = generateKeyPairSync(alg === 'RS256' ? 'rsa' : 'ec', { modulusLength: 2048, namedCurve: 'P-256', ...asText });
  return { alg, kid: randomUUID(), privateKey: createPrivateKey(pair.privateKey) };
}

let key = newKey('RS256');

/** @param {Behaviour} behaviour */
function start({ rotate, claims, stranger, codeSeconds = 60, fullIdToken = false }) {
  if (rotate) key = newKey(rotate);
  const { alg, kid, privateKey } = key;
  const provider = new Provider(`http://localhost:${port}`, {
    clients: [{ client_id: 'outlay', client_secret: secret, redirect_uris: [callback], id_token_signed_response_alg: alg }],
    jwks: { keys: [{ ...privateKey.export({ format: 'jwk' }), kid }] },
    cookies: { keys: ['made up'] },
    claims: { email: ['email', 'email_verified'], profile: ['name'], groups: ['groups'] },
    conformIdTokenClaims: !fullIdToken,
    features: { userinfo: { enabled: !fullIdToken } },
    pkce: { required: () => true },
    ttl: { AuthorizationCode: codeSeconds },
    findAccount: (_, sub) => ({ accountId: sub, claims: () => ({ sub, ...people[sub] }) }),
  });
  provider.use(async (context, next) => {
    await next();
    if (!context.body?.id_token || !(claims || stranger)) return;
    const changed = new SignJWT({ ...decodeJwt(context.body.id_token), ...claims }).setProtectedHeader({ alg, kid });
    context.body.id_token = await changed.sign(stranger ? newKey(alg).privateKey : privateKey);
  });
  return provider.callback();
}

let handle = start({});
createServer(async (request, response) => {
  if (request.url !== '/test') return handle(request, response);
  handle = start(/** @type {Behaviour} */ (await json(request)));
  response.end();
}).listen(port, '127.0.0.1', () => console.log('ready'));
process.stdin.on('end', () => process.exit()).resume();
