import { createHmac, randomBytes } from "node:crypto";
import type { ConnectionOptions } from "node:tls";
import type { Identity } from "@statekeel/schemas";

/**
 * Both ends of the link to a writer prove themselves with keys that take two secrets to work out: the store's,
 * which is in the log, and the process's own, which is in its heartbeat in Redis. Reading one place is not enough.
 */

const TLS_IDENTITY = "statekeel-member";

export interface LinkSecrets {
  identity: Pick<Identity, "secret">;
  linkKey: string;
}

/** For one process, for as long as it runs. */
export function newLinkKey(): string {
  return randomBytes(32).toString("base64url");
}

function derive({ identity, linkKey }: LinkSecrets, purpose: string): Buffer {
  return createHmac("sha256", identity.secret).update(linkKey).update(purpose).digest();
}

export function authorizationFor(secrets: LinkSecrets, route: string): string {
  return `Member ${derive(secrets, route).toString("base64url")}`;
}

/** For a TLS server: the pre-shared key of a member, and null for any other client, who gets the certificate. */
export function memberKey(secrets: LinkSecrets | undefined, offered: string): Buffer | null {
  return secrets && offered === TLS_IDENTITY ? derive(secrets, TLS_IDENTITY) : null;
}

/** TLS on the pre-shared key alone, because no certificate names the address of each pod. */
export function memberTls(secrets: LinkSecrets): ConnectionOptions {
  return {
    // OpenSSL ties a key that is given this way to SHA-256.
    ciphers: "TLS_AES_128_GCM_SHA256",
    minVersion: "TLSv1.3",
    pskCallback: () => ({ identity: TLS_IDENTITY, psk: derive(secrets, TLS_IDENTITY) }),
    // Asked only of a server that showed a certificate instead.
    checkServerIdentity: () => new Error("the server does not know the writer's key"),
  };
}
