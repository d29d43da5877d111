import { createHmac } from "node:crypto";
import type { ConnectionOptions } from "node:tls";
import type { Identity } from "@statekeel/schemas";

/** Both ends of the link to a writer prove themselves with keys that only a reader of the store's log can work out. */

const TLS_IDENTITY = "statekeel-member";

function derive({ secret }: Identity, purpose: string): Buffer {
  return createHmac("sha256", secret).update(purpose).digest();
}

export function passOf(identity: Identity, route: string): string {
  return `Member ${derive(identity, route).toString("base64url")}`;
}

/** For a TLS server: the pre-shared key of a member, and null for any other client, who gets the certificate. */
export function memberKey(identity: Identity | undefined, offered: string): Buffer | null {
  return identity && offered === TLS_IDENTITY ? derive(identity, TLS_IDENTITY) : null;
}

/** TLS on the pre-shared key alone, because no certificate names the address of each pod. */
export function memberTls(identity: Identity): ConnectionOptions {
  return {
    // OpenSSL ties a key that is given this way to SHA-256.
    ciphers: "TLS_AES_128_GCM_SHA256",
    minVersion: "TLSv1.3",
    pskCallback: () => ({ identity: TLS_IDENTITY, psk: derive(identity, TLS_IDENTITY) }),
    // Asked only of a server that showed a certificate instead.
    checkServerIdentity: () => new Error("the server does not know this store's key"),
  };
}
